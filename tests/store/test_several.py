"""Several recordings in one command."""
import json
import os
import random
import re
import resource
from collections import Counter

from support import harness
from support.harness import parse_folded, unspool
from support.perfdata import FLAG_ID_ALL, USER, Event, Recording, flat_event
from support.pprof import read_pprof
from support.staged import BUILD_ID, PID, TEXT, Stage, start_recording

SECOND = 10**9
NOON = 1_700_000_000 * SECOND
FLAG_EXCLUDE_USER = 4


class Several(harness.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.stage = Stage(cls.folder, ["main", "read", "parse"])

    def record(self, name, stacks, *events, host="board", date=None, start=2 * SECOND):
        """`stacks` is {"main;read": period}, sampled a second apart. `date` is the time of day at `start`."""
        data = self.stage.data = start_recording(self.stage.program, *events)
        data.features[3] = data.string(host)
        if date:
            data.features[29] = data.pack("IIQQ", 1, 1, date, start)
        for index, (stack, period) in enumerate(stacks.items()):
            for event in data.events:
                self.stage.sample(*stack.split(";"), period=period, event=event, time=start + index * SECOND)
        data.write(self.folder / name)
        return name

    def setUp(self):
        self.three = [
            self.record("a", {"main;read": 1, "main;parse": 2}),
            self.record("b", {"main;read": 4, "main": 8}, start=50 * SECOND),
            self.record("c", {"main;read": 16}, host="laptop;1", start=7 * SECOND),
        ]

    def unspool(self, *arguments, **options):
        return unspool(*arguments, cwd=self.folder, **options)

    def folded(self, *arguments):
        stacks = parse_folded(self.unspool("folded", *arguments).stdout)
        return {";".join(stack).replace("app;_start;", ""): weight for stack, weight in stacks.items()}

    def pprof(self, *arguments, **options):
        return read_pprof(self.unspool("export", "--format=pprof", *arguments, text=False, **options).stdout)

    def test_stacks_add_up(self):
        self.assertEqual(self.folded(*self.three), {"main": 8, "main;parse": 2, "main;read": 21})
        self.assertEqual(
            self.folded("-i", "a", "-i", "a", "--weight=samples"), {"main;parse": 2, "main;read": 2}
        )
        report = self.unspool("report", "-g", "none", *self.three)
        self.assertIn("# perf record app\n# 5 samples of cpu-clock in 3 recordings", report.stdout)
        self.assertRegex(report.stdout, r"67\.74% +67\.74% +app +app +read\n")
        self.assertIn("5 samples of cpu-clock in 3 recordings, weighed", report.stderr)

    def test_split(self):
        self.assertEqual(
            self.folded("--split", "host", *self.three),
            {"board;main": 8, "board;main;parse": 2, "board;main;read": 5, "laptop:1;main;read": 16},
        )
        self.assertEqual(
            self.folded("--split", "recording", "a", "c"),
            {"a;main;parse": 2, "a;main;read": 1, "c;main;read": 16},
        )
        self.assertEqual(self.folded("--split", "host", "c"), {"laptop:1;main;read": 16})

    def test_split_in_every_output(self):
        def rows(*options):
            text = self.unspool("report", "-g", "none", "--no-children", *options, *self.three).stdout
            return [tuple(row.split()) for row in re.findall(r"(?m)^ +\S+%  (.*)", text)]

        self.assertEqual(rows("--split=host", "-s", "comm"), [("laptop;1", "app"), ("board", "app")])
        self.assertEqual(
            rows("-s", "host,recording,dso"),
            [("laptop;1", "c", "app"), ("board", "b", "app"), ("board", "a", "app")],
        )
        for kind, text in ("svg", "<title>laptop;1"), ("html", "laptop;1: app"):
            picture = self.unspool("flamegraph", "--format", kind, "--split=host", *self.three).stdout
            self.assertTrue(text in picture, kind)
        document = self.unspool("export", "--format=speedscope", "--split=recording", *self.three).stdout
        self.assertEqual(
            [(profile["name"], profile["endValue"]) for profile in json.loads(document)["profiles"]],
            [("c: app 100/100", 16), ("b: app 100/100", 12), ("a: app 100/100", 3)],
        )
        samples = self.pprof("--split=recording", "a", "c").samples
        self.assertEqual(
            [(s.labels["host"], s.labels["recording"], s.stack[-1], s.values[1]) for s in samples],
            [("board", "a", "read", 1), ("board", "a", "parse", 2), ("laptop;1", "c", "read", 16)],
        )

    def test_the_sum_is_that_of_each_alone(self):
        """Other architectures, builds of one path, and a recording without call graphs."""
        chance, names = random.Random(5), []
        for index, arch in enumerate(["aarch64", "armv7l", "x86_64", "aarch64"]):
            data = Recording(flat_event() if index == 3 else Event(), arch=arch, big_endian=index == 1)
            data.comm(7, "app")
            data.mmap(7, 0x1000 << index, 0x1000, "/absent/app", build_id=f"{index % 3 + 1:02}" * 20)
            for _ in range(60):
                offsets = chance.choices([0x10, 0x20, 0x30], k=chance.randint(1, 3))
                data.sample(
                    7, chain=[USER, *((0x1000 << index) + o for o in offsets)], period=chance.randint(1, 99)
                )
            names.append(data.write(self.folder / f"other{index}"))
        alone = sum((Counter(self.folded(name)) for name in [*names, "a"]), Counter())
        self.assertEqual(self.folded(*names, "a"), alone)
        self.assertEqual(self.folded("a", *reversed(names)), alone)
        self.assertEqual(sum(s.values[1] for s in self.pprof(*names, "a").samples), sum(alone.values()))

    def test_one_path_with_other_code_keeps_its_own_names(self):
        other = Stage(self.scratch(), ["begin", "write"])
        other.sample("begin", "write", period=32)
        other.write()
        self.assertEqual(self.folded("c", other.path, "c"), {"begin;write": 32, "main;read": 32})

    def test_different_events_are_not_summed(self):
        faults = {"type": 1, "config": 2}
        self.record("faults", {"main": 32}, Event("page-faults", **faults))
        self.record("both", {"main": 64}, Event("page-faults", **faults), Event())
        done = self.unspool("folded", "-q", "c", "faults", "both")
        self.assertEqual(done.stdout, "app;_start;main 64\napp;_start;main;read 16\n")
        self.assertEqual(done.stderr, "unspool: left out: no samples of cpu-clock in faults\n")
        self.assertIn(
            "--event chooses another: page-faults\n", self.unspool("folded", "c", "faults", "both").stderr
        )
        self.assertEqual(self.folded("-e", "page-faults", "c", "faults", "both"), {"main": 96})

    def test_one_event_under_other_modifiers_is_summed_and_says_so(self):
        self.record("user", {"main": 32}, Event("cpu-clock:u"))
        self.record("kernel", {"main": 64}, Event("cpu-clock:k", flags=(FLAG_ID_ALL, FLAG_EXCLUDE_USER)))
        self.record("twice", {"main": 128}, Event("cpu-clock:u"), Event("cpu-clock:u"))
        self.assertEqual(self.folded("c", "user", "kernel"), {"main": 32, "main;read": 16})
        self.assertIn(
            "of cpu-clock and cpu-clock:u in 2 rec", self.unspool("report", "-q", "c", "user").stdout
        )
        self.assertEqual(self.folded("user", "twice", "twice"), {"main": 32 + 2 * 128})

    def test_a_damaged_file_is_named_and_spoils_nothing(self):
        (self.folder / "text").write_text("no recording\n" * 20)
        (self.folder / "stump").write_bytes((self.folder / "a").read_bytes()[:60])
        self.record("idle", {})
        done = self.unspool("folded", "-q", "text", "a", "absent", "stump", "idle", "c")
        self.assertEqual(done.stdout, self.unspool("folded", "a", "c").stdout)
        self.assertRegex(done.stderr, r"^(unspool: left out: .*\b(text|absent|stump)\b.*\n){3}$")
        self.assertIn("warning: idle has no samples", self.unspool("folded", "idle", "c").stderr)

        (self.folder / "kept").write_text("earlier")
        done = self.unspool("folded", "-o", "kept", "text", "idle", check=False)
        self.assertEqual((done.returncode, (self.folder / "kept").read_text()), (1, "earlier"))
        self.assertIn("none of the 2 recordings has a sample", done.stderr)
        self.assertIn("over the input, c", self.unspool("folded", "-o", "c", "a", "c", check=False).stderr)

    def test_times_count_from_the_start_of_each(self):
        self.assertEqual(self.folded("--time", "+0.5,", *self.three), {"main": 8, "main;parse": 2})
        self.assertEqual(self.folded("--time", "0%-50%", "a", "b"), {"main;read": 5})
        stream = self.stage.data.pipe_bytes()
        done = self.unspool("folded", "--time", "+0,+0.5", "a", "-", input=stream, text=False)
        self.assertEqual(done.stdout, b"app;_start;main;read 17\n")
        done = self.unspool("folded", "--time", "+9,", "a", "b", check=False)
        self.assertRegex(done.stderr, r"no sample of the 2 recordings passes.* the last at \+1\.000000\n")

    def test_memory_and_descriptors_do_not_follow_the_number_of_recordings(self):
        def few_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

        done = self.unspool("folded", *["c"] * 200, preexec_fn=few_descriptors)
        self.assertEqual(done.stdout, "app;_start;main;read 3200\n")
        self.assertEqual(len(self.pprof(*["a"] * 50).samples), 2)

    def test_pprof_has_the_time_of_day(self):
        self.record("first", {"main": 1, "main;read": 1, "main;parse": 1}, date=NOON, start=90 * SECOND)
        self.record("later", {"main": 1, "main;read": 1}, date=NOON + 5 * SECOND, host="other")
        os.utime(self.folder / "a", ns=(0, NOON))
        cases = {
            ("first",): (NOON, 2 * SECOND),
            ("first", "--time", "+1,"): (NOON + SECOND, SECOND),
            ("later", "first"): (NOON, 6 * SECOND),
            ("a",): (NOON - SECOND, SECOND),
            ("a", "--time", ",+0"): (NOON - SECOND, 1),
            ("a", "b"): (NOON - SECOND, 49 * SECOND),
            ("a", "later"): (NOON - SECOND, SECOND),
        }
        for arguments, expected in cases.items():
            profile = self.pprof(*arguments)
            self.assertEqual((profile.time, profile.duration), expected, arguments)
        self.assertEqual(self.pprof("-", input=(self.folder / "a").read_bytes()).time, 0)

    def test_pprof_keeps_to_what_servers_check(self):
        """The program's mapping comes first although a library's is met first, and ids stay in order."""
        data = Recording()
        data.comm(PID, "app")
        data.mmap(PID, 0x1000, 0x1000, "/absent/libc.so.6")
        data.mmap(PID, TEXT, 0x1000, self.stage.program, offset=0x1000, build_id=BUILD_ID)
        data.sample(PID, chain=[USER, 0x1010, self.stage.addresses["main"]], period=5)
        profile = self.pprof(data.write(self.folder / "library"))
        for ids in profile.ids:
            self.assertEqual(ids, list(range(1, len(ids) + 1)))
        self.assertEqual(profile.files, [str(self.stage.program), "/absent/libc.so.6"])
        self.assertEqual(profile.samples[0].files, profile.files)
        self.assertEqual(profile.types, [("samples", "count"), ("cpu", "nanoseconds")])
        self.assertEqual(profile.period_type, [("cpu", "nanoseconds")])
        self.assertEqual(profile.samples[0].labels, {"comm": "app", "pid": PID, "tid": PID, "host": "board"})


if __name__ == "__main__":
    harness.main()
