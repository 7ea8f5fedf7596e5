"""perf's options for `script`, and its small commands, beside real perf, whose versions pad differently."""
import re
from pathlib import Path

from support import harness
from support import perfdata as pd
from support.harness import compiler, need_perf, run, unspool
from support.staged import BASE, BUILD_ID, PID, TEXT, Stage


def words(text):
    return [line.split() for line in text.splitlines() if line.strip()]


class BesidePerf(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need_perf()
        program, cls.data = cls.folder / "forks", cls.folder / "perf.data"
        run(*compiler("x86-64"), "-O1", "-g", Path(__file__).parent / "programs/forks.c", "-o", program)
        events = ("-e", "cpu-clock/freq=1000/u", "-e", "page-faults/period=9/u")
        run(
            "perf",
            "record",
            "-N",
            *events,
            "-k",
            "mono",
            "--switch-events",
            "--user-regs=sp,ip",
            "-o",
            cls.data,
            program,
        )

    def both(self, *arguments):
        theirs = words(run("perf", *arguments, "-i", self.data).stdout)
        self.assertTrue(theirs)
        return theirs, words(unspool(*arguments, "-i", self.data).stdout)

    def assert_same(self, *arguments):
        theirs, ours = self.both(*arguments)
        self.assertEqual(ours, theirs)
        return " ".join(map(" ".join, ours))

    def test_records_among_the_samples(self):
        kinds = {"mmap": "MMAP2", "task": "FORK", "switch": "SWITCH OUT"}
        for option, record in kinds.items():
            with self.subTest(option):
                text = self.assert_same("script", "-F", "comm,pid,tid,time", f"--show-{option}-events")
                self.assertEqual([r for r in kinds.values() if f"PERF_RECORD_{r}" in text], [record])

    def test_fields_of_the_processor_and_the_time_of_day(self):
        text = self.assert_same("script", "-S", "leaf", "-F", "tid,tod,ip,sym,uregs,insn")
        self.assertRegex(text, r"\d\d:\d\d:\d\d\.\d{6} \w+ leaf ABI:2 SP:0x\w+ IP:0x\w+ insn: \w\w")

    def test_samples_of_one_binary(self):
        self.assertNotIn("ld-linux", self.assert_same("script", "--dsos", "forks", "-F", "sw:comm,ip,dso"))

    def test_header(self):
        theirs, ours = self.both("script", "-I", "--header-only")
        ours = [line for line in ours if line[1:2] not in (["event"], ["cmdline"], ["pmu"])]
        self.assertEqual([line for line in ours if line not in theirs], [])
        self.assertLessEqual({"nrcpus", "total", "sibling", "time"}, {line[1] for line in ours if line[1:]})

    def test_events(self):
        self.assert_same("evlist")
        self.assert_same("evlist", "-F")
        theirs, ours = (
            [set(re.sub(r" \(\w+\)", "", " ".join(line)).split(", ")) - {"config: 0"} for line in lines]
            for lines in self.both("evlist", "-v")
        )
        self.assertEqual(ours, theirs)

    def test_build_ids(self):
        theirs, ours = self.both("buildid-list")
        self.assertEqual(sorted(ours), sorted(theirs))
        self.assertIn(
            theirs[[line[1] for line in theirs].index(str(self.folder / "forks"))],
            self.both("buildid-list", "-H")[1],
        )

    def test_a_file_for_each_event(self):
        unspool("script", "--per-event-dump", "-i", self.data)
        dumps = [path.read_text() for path in sorted(self.folder.glob("perf.data.*.dump"))]
        self.assertEqual(
            dumps,
            [
                unspool("script", "-e", event, "-i", self.data).stdout
                for event in unspool("evlist", self.data).stdout.split()
            ],
        )


class MadeUp(harness.TestCase):
    def stage(self, *events):
        return Stage(self.scratch(), ["main", "work"], *events)

    def test_fields_by_type_of_event(self):
        clock, cycles = pd.Event(), pd.Event(name="cycles", type=0, id=2)
        stage = self.stage(clock, cycles)
        stage.sample("main", event=clock)
        stage.sample("work", event=cycles, period=7)
        self.assertEqual(
            words(unspool("script", "-F", "sw:comm", "-F", "hw:period", *stage.write()).stdout),
            [["app"], ["7"]],
        )
        self.assertEqual(
            words(unspool("script", "-F", "tid", "-F", "sw:", *stage.write()).stdout), [[str(PID)]]
        )

    def test_branches_and_losses(self):
        stage = self.stage(pd.Event(fields=pd.USUAL | pd.RAW | pd.BRANCH_STACK, branch_type=8))
        mispredicted, call_of_5_cycles = 1, 2 | 5 << 4 | 4 << 20
        stage.sample(
            "main", branches=stage.data.words([2, 0x10, 0x20, mispredicted, 0x30, 0x40, call_of_5_cycles])
        )
        stage.data.lost(12)
        printed = unspool("script", "-F", "brstack", "--show-lost-events", *stage.write()).stdout
        self.assertEqual(
            words(printed),
            [["0x10/0x20/M/-/-/0/-/-", "0x30/0x40/P/-/-/5/CALL/-"], ["PERF_RECORD_LOST", "lost", "12"]],
        )

    def test_a_frequent_stack_keeps_the_addresses_of_each_process(self):
        stage, shift = self.stage(), 0x7000000
        stage.data.mmap(PID + 1, TEXT + shift, 0x100000, stage.program, offset=TEXT - BASE, build_id=BUILD_ID)
        chain = [stage.addresses[name] for name in ("work", "main", "_start")]
        moves = [0] * 5 + [shift, 0] * 5
        for move in moves:
            stage.data.sample(PID + bool(move), chain=[pd.USER, *(address + move for address in chain)])
        printed = unspool("script", "-F", "ip", *stage.write()).stdout
        self.assertEqual(
            [int(word, 16) for word in printed.split()],
            [address + move for move in moves for address in chain],
        )

    def test_a_pipe_describes_itself_without_a_sample(self):
        data = self.stage().data
        self.assertEqual(unspool("evlist", "-", input=data.pipe_bytes(), text=False).stdout, b"cpu-clock\n")
        self.assertIn(
            b"# hostname : board",
            unspool("--no-pager", "script", "--header-only", "-", input=data.pipe_bytes(), text=False).stdout,
        )

    def test_what_is_not_taken_says_what_to_use(self):
        for line in (
            "script -D",
            "script -v",
            "script -F +srccode",
            "inject --jit",
            "inject -j -i perf.data",
            "inject -b",
            "inject -s",
            "stat",
            "data convert",
        ):
            with self.subTest(line):
                done = unspool(*line.split(), check=False)
                self.assertEqual(done.returncode, 2)
                self.assertRegex(done.stderr.splitlines()[0], r"is not taken: .*'(unspool|perf) \w+")


if __name__ == "__main__":
    harness.main()
