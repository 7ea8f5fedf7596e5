"""What libunspool allocates, and what happens when each of those allocations fails."""
import bz2
import gzip
import lzma

from library.calling import (
    SOURCE_LINES,
    STITCH,
    Crash,
    command,
    mapping,
    process,
    recording,
    session,
    starve,
    unwind,
)
from support.harness import TestCase, main, need, run, unspool
from support.perfdata import snapshot_event
from support.staged import BASE, BUILD_ID, TEXT, Stage, inlining_program

COUNT = command("allocations")


class Memory(TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.folder / "stage").mkdir()
        cls.stage = Stage(
            cls.folder / "stage", ["main", "_Z4worki", "sys_read_[k]"], snapshot_event("x86_64", 64)
        )
        cls.stage.snapshot("main", "_Z4worki")
        cls.stage.sample("main", "sys_read_[k]")
        cls.reading = cls.stage.write()
        cls.chain = unwind(chain=[cls.stage.addresses[name] for name in ("_Z4worki", "main", "_start")])

    def sweep(self, *commands):
        """Returns the answer, and how many allocations were libdw's own."""
        answer = starve("sweep", self.scratch(), *commands)
        count, in_libdw, crashes, leaks = map(int, answer["swept"][0])
        print(
            f"{count} allocations failed in turn; of libdw's {in_libdw}, {crashes} crashed and {leaks} leaked"
        )
        self.assertEqual(answer["error"], [])
        self.assertGreater(count, 20)
        return answer, in_libdw

    def test_with_a_warm_cache_unwinding_and_naming_allocate_nothing(self):
        crash = Crash(self.scratch(), "x86-64").take("leaf")
        calls = [
            unwind(crash.registers, crash.stack),
            unwind(crash.registers, crash.stack[:24]),
            unwind(crash.registers, memory=crash.stack, memory_start=crash.sp),
            unwind(chain=[crash.registers[crash.machine.pc], 1]),
        ]
        answer = starve(
            "count",
            self.scratch(),
            session(),
            crash.process,
            COUNT,
            *calls,
            COUNT,
            *calls,
            COUNT,
            crash.process,
            COUNT,
            *calls,
            COUNT,
        )
        cold, warm, again, other, other_again = (int(made) for made, _ in answer["allocations"])
        self.assertEqual(answer.stacks[0].end, "complete")
        self.assertEqual(answer.stacks, answer.stacks[:4] * 3)
        self.assertLess(cold, warm)
        self.assertEqual(warm, again)
        self.assertEqual(other, other_again, "a new process shares the cache")

    def test_processes_and_recordings_that_have_ended_hold_nothing(self):
        code = mapping(TEXT, TEXT + 0x1000, self.stage.program, TEXT - BASE)
        turn = process(), code, self.chain, recording(self.stage.path, limit=1), COUNT
        answer = starve("count", self.scratch(), session(SOURCE_LINES), *turn * 4)
        self.assertEqual(len({live for _, live in answer["allocations"]}), 1)

    def test_each_allocation_of_a_process_may_fail(self):
        maps = self.folder / "maps"
        maps.write_text(
            f"{TEXT:x}-{TEXT + 0x1000:x} r-xp {TEXT - BASE:x} 0:0 0 /elsewhere\n1000-2000 rwxp 0 0:0 0\n"
        )
        answer, in_libdw = self.sweep(
            session(debug_dir=self.stage.folder),
            process(),
            command("maps", maps),
            self.chain,
            mapping(TEXT, TEXT + 0x1000, "/renamed", TEXT - BASE, build_id=BUILD_ID),
            command("unmap", 0x1100, 0x1200),
            self.chain,
            unwind({7: 16, 8: TEXT + 16}, bytes(64)),
            command("locate", 0x1010, 0),
        )
        self.assertEqual((answer.stacks[1].names, in_libdw), (["work", "main", "_start"], 0))

    def test_each_allocation_of_a_recording_may_fail(self):
        answer, in_libdw = self.sweep(session(kallsyms=self.reading[-1]), recording(self.stage.path, STITCH))
        self.assertEqual(([stack.names[0] for stack in answer.stacks], in_libdw), (["work", "sys_read"], 0))

    def test_each_allocation_of_a_decompressor_may_fail(self):
        need("zstd")
        plain = self.stage.data.pipe_bytes()
        packed = [gzip.compress(plain), bz2.compress(plain, 1), lzma.compress(plain, preset=0)]
        packed.append(run("zstd", "-1", input=plain, text=False).stdout)
        for data in packed:
            (self.folder / "packed").write_bytes(data)
            answer, _ = self.sweep(session(), command("names", 0), recording(self.folder / "packed", limit=1))
            self.assertEqual(answer.stacks[0].end, "complete")

    def test_each_allocation_of_an_archive_may_fail(self):
        archive = self.folder / "archive.tar.zst"
        unspool("archive", *self.reading, "-o", archive)
        answer, _ = self.sweep(session(), recording(archive, limit=1), recording(self.stage.path, limit=0))
        self.assertEqual(answer.stacks[0].names, ["work", "main", "_start"])

    def test_each_allocation_for_source_lines_may_fail_but_some_of_libdw(self):
        folder = self.scratch()
        path = inlining_program(folder)[1]
        run("objcopy", "--compress-debug-sections", folder / "app")
        answer, in_libdw = self.sweep(session(SOURCE_LINES), recording(path, limit=1))
        self.assertEqual(
            [symbol[0] for symbol in answer.stacks[0].frames[0].symbols], ["inner", "middle", "outer"]
        )
        self.assertGreater(in_libdw, 0)
        self.assertEqual(
            self.sweep(session(), recording(path, limit=1))[1], 0, "without the flag, libdw is not used"
        )


if __name__ == "__main__":
    main()
