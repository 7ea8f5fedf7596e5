"""The export for the Firefox Profiler: its tables as they are, and as that project's loader reads them."""
import json
import os
import random
import tempfile
from collections import Counter

from support import harness
from support.harness import need, parse_folded, run, unspool
from support.perfdata import Event, Recording
from support.processes import wait_until
from support.staged import PID, Stage, inlining_program
from support.story import MS, simple_story

NAMES = ["main", "parse", "walk", "read_[k]", "<[u8] as T>::go", 'a&b"\\']
START = 7000 * MS


def stack_of(profile, index, describe):
    """describe(frame) of each frame, root first."""
    table, frames = profile["shared"]["stackTable"], []
    while index is not None:
        frames.insert(0, describe(table["frame"][index]))
        index = table["prefix"][index]
    return tuple(frames)


def names_of(profile, index):
    shared = profile["shared"]
    functions = shared["frameTable"]["func"]
    return stack_of(
        profile, index, lambda f: shared["stringArray"][shared["funcTable"]["name"][functions[f]]]
    )


def samples_of(profile, thread):
    """[(nanoseconds, names, weight)]"""
    table = thread["samples"]
    scale = MS if table["weightType"] == "tracing-ms" else 1
    return [
        (round(time * MS), names_of(profile, stack), round(weight * scale))
        for time, stack, weight in zip(table["time"], table["stack"], table["weight"], strict=True)
    ]


class Case(harness.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        stage, chance = Stage(cls.folder, NAMES), random.Random(3)
        stage.data.fork(PID, PID, tid=101)
        stage.data.comm(PID, "helper", tid=101)
        cls.samples = {PID: [], 101: []}
        for index in range(200):
            names = chance.choices(NAMES[:3] + NAMES[4:], k=chance.randint(1, 4))
            names += ["read_[k]"] * (chance.random() < 0.2)
            whole, period, tid = (
                chance.random() < 0.9,
                chance.randint(1000, 900_000),
                chance.choice([PID, 101]),
            )
            stage.sample(*names, whole=whole, period=period, tid=tid, time=START + index * 1_000_003)
            stack = ("_start" if whole else "[incomplete]", *(name.removesuffix("_[k]") for name in names))
            cls.samples[tid].append((index * 1_000_003, stack, period))
        cls.arguments = stage.write()
        cls.waits = simple_story().data.write(cls.folder / "waits.data")

    def export(self, *arguments):
        path = self.scratch() / "profile.json"
        unspool("export", "--format", "firefox", "-o", path, *arguments)
        return path


class Tables(Case):
    def profile(self, *arguments):
        return json.loads(self.export(*arguments).read_text())

    def test_every_sample_has_its_thread_time_stack_and_weight(self):
        profile = self.profile(*self.arguments)
        threads = profile["threads"]
        self.assertEqual(
            {int(thread["tid"]): samples_of(profile, thread) for thread in threads}, self.samples
        )
        self.assertEqual(
            [(t["name"], t["processName"], t["pid"], t["isMainThread"]) for t in threads],
            [("app", "app", "100", True), ("helper", "app", "100", False)],
        )
        self.assertTrue(profile["meta"]["symbolicated"])

    def test_times_stay_those_of_the_whole_recording(self):
        profile = self.profile(*self.arguments, "--time", "+0.1,", "--tid", "101", "--weight", "samples")
        expected = [(time, stack, 1) for time, stack, _ in self.samples[101] if time >= 100 * MS]
        self.assertEqual([samples_of(profile, thread) for thread in profile["threads"]], [expected])

    def test_events_that_are_no_time_and_a_thread_that_is_renamed(self):
        stage = Stage(self.scratch(), ["main"], Event("page-faults", config=2))
        stage.sample("main", period=7)
        stage.data.comm(PID, "later")
        stage.sample("main", period=9)
        (thread,) = self.profile(*stage.write())["threads"]
        self.assertEqual(
            (thread["name"], thread["samples"]["weightType"], thread["samples"]["weight"]),
            ("later", "samples", [7, 9]),
        )

    def test_inline_frames_lines_and_addresses(self):
        folder = self.scratch()
        profile = self.profile(*inlining_program(folder))
        shared = profile["shared"]
        frames, symbols, strings = shared["frameTable"], shared["nativeSymbols"], shared["stringArray"]

        def describe(frame):
            file = strings[
                shared["sources"]["filename"][shared["funcTable"]["source"][frames["func"][frame]]]
            ]
            symbol = frames["nativeSymbol"][frame]
            self.assertIn(frames["address"][frame] - symbols["address"][symbol], range(32))
            where = f"{os.path.relpath(file, folder)}:{frames['line'][frame]}"
            return where, frames["inlineDepth"][frame], strings[symbols["name"][symbol]]

        self.assertEqual(
            stack_of(profile, profile["threads"][0]["samples"]["stack"][0], describe),
            (
                ("app.c:5", 0, "_start"),
                ("app.c:4", 0, "outer"),
                ("app.c:3", 1, "outer"),
                ("usr/include/lib.h:2", 2, "outer"),
            ),
        )
        self.assertEqual(min(symbols["address"]), 0x1000)

    def test_a_long_wait_comes_in_pieces_at_their_own_times(self):
        profile = self.profile(self.waits, "--weight", "off-cpu")
        pieces = samples_of(profile, profile["threads"][0])
        expected = [*range(2, 32), *range(34, 39), *range(40, 140)]
        self.assertEqual([(time, weight) for time, _, weight in pieces], [(ms * MS, MS) for ms in expected])

    def test_waits_that_perf_added_up_are_in_no_range_of_the_recording(self):
        sums = Event(name="offcpu-time", config=10)
        data = Recording(Event(period=MS), sums)
        data.comm(7, "app", time=0)
        for time_of_sample in START, START + 400 * MS:
            data.sample(7, 0x1000, time=time_of_sample, period=MS)
        data.sample(7, 0x2000, event=sums, period=250 * MS, time=0xFFFFFFFF << 32)
        path = data.write(self.scratch() / "perf.data")
        for options in ["--weight", "wall"], ["-e", "offcpu-time"]:
            profile = self.profile(path, *options)
            (thread,) = profile["threads"]
            when, _, weight = samples_of(profile, thread)[-1]
            self.assertEqual((weight, thread["markers"]["length"]), (250 * MS, 0))
            self.assertIn(when // MS, (401, 402))

    def test_threads_of_other_hosts_stay_apart(self):
        other = simple_story(hostname="laptop").data.write(self.scratch() / "other.data")
        threads = self.profile(self.waits, *self.arguments, other)["threads"]
        self.assertEqual(
            [(t["processName"], t["tid"], t["markers"]["startTime"]) for t in threads],
            [
                ("board: app", "7", [2, 34, 40]),
                ("board: app", "100", []),
                ("board: app", "101", []),
                ("laptop: app", "7.1", [2, 34, 40]),
            ],
        )

    def test_markers_keep_their_place_when_only_one_recording_has_waits(self):
        other = simple_story(hostname="laptop").data.write(self.scratch() / "other.data")
        thread = self.profile(*self.arguments, other)["threads"][-1]
        self.assertEqual((thread["samples"]["time"], thread["markers"]["startTime"]), ([1, 33], [2, 34, 40]))


class Loader(Case):
    """It drops a sample with a bad stack without a word, so whole call trees are compared."""

    def ask(self, *words, **options):
        return run("profiler-cli", *words, "--session", "test", env=self.environment, **options)

    def query(self, *words):
        return json.loads(self.ask(*words, "--json").stdout)

    def load(self, *arguments):
        need("profiler-cli")
        sessions = self.enterContext(tempfile.TemporaryDirectory())  # a socket's path must be short
        self.environment = {
            **os.environ,
            "PROFILER_CLI_NO_SYMBOLICATE": "1",
            "PROFILER_CLI_SESSION_DIR": sessions,
        }
        self.addCleanup(run, "profiler-cli", "stop", "--all", env=self.environment, check=False)
        # `load` gives up after half a second, while its daemon goes on.
        self.ask("load", self.export(*arguments), check=False)
        wait_until(lambda: not self.ask("status", check=False).returncode, patience=100, pause=0.2)
        return {
            int(thread["tid"]): thread["threadHandle"] for thread in self.query("thread", "list")["threads"]
        }

    def nodes(self, thread):
        """{names from the root: node}"""
        found = {}

        def visit(node, path):
            self.assertNotIn("childrenTruncated", node)
            for child in node["children"]:
                found[(*path, child["name"])] = child
                visit(child, (*path, child["name"]))

        tree = self.query(
            "thread", "samples-top-down", "--thread", thread, "--include-idle", "--max-lines", 9999
        )
        visit(tree["regularCallTree"], ())
        return found

    def own_time(self, thread):
        nodes = self.nodes(thread)
        return {path: round(node["selfSamples"] * MS) for path, node in nodes.items() if node["selfSamples"]}

    def categories(self, thread):
        breakdown = self.query("thread", "samples", "--thread", thread, "--include-idle")["categoryBreakdown"]
        return {category["name"]: round(category["samples"] * MS) for category in breakdown["categories"]}

    def test_call_trees_ranges_and_categories(self):
        def add_up(samples):
            return sum((Counter({stack: weight}) for _, stack, weight in samples), Counter())

        threads = self.load(*self.arguments)
        for tid, samples in self.samples.items():
            self.assertEqual(self.own_time(threads[tid]), add_up(samples))
        kernel = sum(weight for _, stack, weight in self.samples[PID] if stack[-1] == "read")
        program = sum(weight for *_, weight in self.samples[PID]) - kernel
        self.assertEqual(self.categories(threads[PID]), {"Kernel": kernel, "Program": program})
        self.ask("zoom", "push", "0.0505,0.1205")
        chosen = [sample for sample in self.samples[101] if 50.5 * MS <= sample[0] <= 120.5 * MS]
        self.assertEqual(self.own_time(threads[101]), add_up(chosen))

    def test_inline_frames_and_lines(self):
        nodes = self.nodes(self.load(*inlining_program(self.scratch()))[PID])
        self.assertEqual(
            [(path[-1], node.get("inlineStatus")) for path, node in nodes.items()],
            [("_start", None), ("outer", None), ("middle", "inlined"), ("inner", "inlined")],
        )
        first, *_, last = nodes.values()
        for node, lines in ((first, [3, 4, 5]), (last, [2])):
            source = self.query("function", "annotate", node["functionHandle"], "--mode", "src")[
                "srcAnnotation"
            ]
            self.assertEqual([row["lineNumber"] for row in source["lines"] if row["totalSamples"]], lines)

    def test_waits(self):
        thread = self.load(self.waits, "--weight", "wall")[7]
        folded = parse_folded(unspool("folded", self.waits, "--weight", "wall").stdout)
        self.assertEqual(self.own_time(thread), {stack[1:]: weight for stack, weight in folded.items()})
        self.assertEqual(
            self.categories(thread),
            {"Blocked": 130 * MS, "Preempted": 5 * MS, "Program": 3 * MS, "Other": 3 * MS},
        )
        markers = self.query("thread", "markers", "--list")["flatMarkers"]
        self.assertEqual(
            [(marker["name"], marker["start"], marker["duration"]) for marker in markers],
            [("Blocked", 2, 30), ("Preempted", 34, 5), ("Blocked", 40, 100)],
        )
        self.assertIn("[app+0x200]", self.ask("marker", "stack", markers[2]["handle"]).stdout)


if __name__ == "__main__":
    harness.main()
