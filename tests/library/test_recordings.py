"""libunspool's second level: a recording's samples, also on several threads at once."""
import os
from collections import Counter

from library.calling import (
    BAD_ARGUMENT,
    BAD_INPUT,
    INFERRED,
    KERNEL,
    SOURCE_LINES,
    STITCH,
    command,
    mapping,
    play,
    process,
    recording,
    session,
    unwind,
)
from support.harness import ROOT, TestCase, main, parse_folded, unspool
from support.perfdata import Event, snapshot_event
from support.staged import BASE, PID, TEXT, Stage, inlining_program

CARDS, BOARD = ROOT / "examples/cards.data", ROOT / "examples/board"


class Recordings(TestCase):
    def test_samples_have_their_fields_and_come_in_time_order(self):
        events = Event("cycles:u", type=0), Event("page-faults", config=2)
        stage = Stage(self.scratch(), ["main", "work", "sys_read_[k]"], *events)
        stage.sample("main", "work", time=2000000009, period=5, cpu=3)
        stage.sample("main", "sys_read_[k]", time=2000000008, period=7, event=events[1])
        stage.data.lost(4)
        kallsyms = stage.write()[-1]
        answer = play(session(kallsyms=kallsyms), recording(stage.path), command("warnings"))
        pid = str(PID)
        self.assertEqual(
            answer["sample"],
            [
                ["page-faults", "app", pid, pid, "0", "2000000008", "7"],
                ["cycles:u", "app", pid, pid, "3", "2000000009", "5"],
            ],
        )
        self.assertEqual(
            [s.names for s in answer.stacks], [["sys_read", "main", "_start"], ["work", "main", "_start"]]
        )
        self.assertEqual(
            [bool(frame.flags & KERNEL) for frame in answer.stacks[0].frames], [True, False, False]
        )
        self.assertIn([f"{stage.path}: the kernel lost 4 of its samples"], answer["warning"])

    def test_a_real_recording_and_its_archive_give_the_stacks_of_the_command(self):
        archive, spare = self.folder / "cards.tar.zst", self.scratch()
        unspool("archive", "--sysroot", BOARD, "-i", CARDS, "-o", archive)
        folded = unspool("folded", "--weight", "samples", "--sysroot", BOARD, "-i", CARDS).stdout
        expected = Counter()
        for (_, *names), count in parse_folded(folded).items():
            expected[
                tuple(n.removesuffix("_[i]").removesuffix("_[k]") for n in names if n[0] != "[")
            ] += count
        self.assertGreater(len(expected), 3)
        for calls in (session(SOURCE_LINES, sysroot=BOARD), recording(CARDS)), (
            session(SOURCE_LINES),
            recording(archive),
        ):
            stacks = play(*calls, env={**os.environ, "TMPDIR": str(spare)}).stacks
            names = (
                [s[0] for frame in stack.frames for s in frame.symbols if s[0] != "-"] for stack in stacks
            )
            self.assertEqual(Counter(tuple(reversed(stack)) for stack in names), expected)
            self.assertEqual(list(spare.iterdir()), [])

    def test_stitched_frames_say_so(self):
        names = [f"f{i}" for i in range(12)]
        stage = Stage(self.scratch(), names, snapshot_event("x86_64", stack_size=128))
        for _ in range(8):
            stage.snapshot(*names[:7])
            stage.snapshot(*names)
        stage.write()
        plain, stitched = (play(session(), recording(stage.path, flags)).stacks[1] for flags in (0, STITCH))
        self.assertEqual(
            (plain.end, stitched.end, stitched.names), ("truncated", "complete", [*names[::-1], "_start"])
        )
        inferred = [bool(frame.flags & INFERRED) for frame in stitched.frames]
        self.assertEqual(inferred, [index >= len(plain.frames) for index in range(13)])

    def test_bad_input_is_an_error_and_what_is_whole_is_salvaged(self):
        cut = self.folder / "cut.data"
        cut.write_bytes(CARDS.read_bytes()[: CARDS.stat().st_size // 2])
        answer = play(
            session(sysroot=BOARD),
            recording(self.folder / "none"),
            recording(ROOT / "LICENSE"),
            recording(CARDS, flags=2),
            recording(cut),
            command("warnings"),
        )
        self.assertEqual([int(status) for status, _ in answer["error"]], [BAD_INPUT, BAD_INPUT, BAD_ARGUMENT])
        for (_, message), name in zip(answer["error"], ("none", "LICENSE", "cards.data")):
            self.assertIn(name, message)
        self.assertTrue(answer.stacks)
        self.assertTrue(any("cut short" in line for line, in answer["warning"]))

    def test_no_server_is_asked_for_a_missing_file(self):
        """libdebuginfod would make its cache, even for a server that is a folder."""
        cache, server = self.scratch() / "cache", self.scratch()
        servers = {**os.environ, "DEBUGINFOD_URLS": f"file://{server}", "DEBUGINFOD_CACHE_PATH": str(cache)}
        self.assertIn(
            "file missing", {stack.end for stack in play(session(), recording(CARDS), env=servers).stacks}
        )
        self.assertFalse(cache.exists())
        unspool("folded", "-i", CARDS, env=servers)
        self.assertTrue(cache.exists())

    def test_sessions_work_on_several_threads_at_once(self):
        folder = self.scratch()
        inlining = inlining_program(folder)[1]
        calls = [session(SOURCE_LINES, debug_dir=BOARD), recording(CARDS), recording(inlining), process()]
        calls += [mapping(TEXT, TEXT + 0x1000, folder / "app", TEXT - BASE), unwind(chain=[TEXT + 4])]
        answer = play(*calls, threads=4)
        self.assertEqual(answer, play(*calls))
        self.assertEqual(
            [symbol[0] for symbol in answer.stacks[-2].frames[0].symbols], ["inner", "middle", "outer"]
        )


if __name__ == "__main__":
    main()
