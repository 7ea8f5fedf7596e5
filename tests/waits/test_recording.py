"""`record --off-cpu` on a program that times itself. tests/system/check_waits.py does so on other kernels."""
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from record.recording_case import RECORDER, RecordingCase
from support import harness
from support.harness import need_perf, parse_folded, run, unspool
from support.pprof import read_pprof
from support.processes import state, wait_until
from waits.self_timed import NOBODY, SLEEPS, SOURCE, Comparison, assert_within_5_percent

MS = 1_000_000


def is_asleep(pid, threads):
    return [state(tid) for tid in os.listdir(f"/proc/{pid}/task")] == ["S"] * threads


class Waits(RecordingCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.timed = cls.build("timed", "-O2")
        trial = run(RECORDER, "--off-cpu", "-o", cls.folder / "trial", "true")
        cls.samples_kernel = "looking at blocked threads" not in trial.stderr

    @classmethod
    def build(cls, name, *flags):
        run("gcc", *flags, *SOURCE, "-o", cls.folder / name)
        return cls.folder / name

    def need_kernel(self):
        if not self.samples_kernel:
            self.blame_machine("the recorder cannot sample the kernel", "-e", "context-switches:k")

    def compare(self, *arguments, program=None, options=(), **settings):
        self.result = self.record("--off-cpu", *options, "--", program or self.timed, *arguments, **settings)
        return Comparison(self.data, self.result.stdout)

    def compare_all(self, milliseconds, rounds, **settings):
        return self.compare("all", milliseconds, rounds, self.timed, **settings)

    def start_deadlock(self, program=None):
        process = self.start(program or self.timed, "deadlock")
        for _ in range(2):
            wait_until(lambda: is_asleep(process.pid, 3))
            time.sleep(0.05)
        return process

    def waits(self, *options):
        return parse_folded(unspool("folded", "--weight", "off-cpu", *options, self.data).stdout)

    def assert_stuck(self, waits, places=("lock_forward", "lock_backward", "play_together")):
        """Returns how long."""
        self.assertEqual(len(waits), len(places), waits)
        for place in places:
            (stack,) = (stack for stack in waits if place in stack[2:])
            self.assertNotIn(stack[1], ("[incomplete]", "[truncated]"), stack)
        (length,) = set(waits.values())
        return length

    def test_waits_and_lives_are_as_the_program_measured_them(self):
        self.need_kernel()
        comparison = self.compare_all(20, 8)
        assert_within_5_percent(self, comparison.wait_errors(SLEEPS))
        # What a hypervisor takes from a running thread is a wait by the program's clocks, but is no switch.
        self.assertLess(comparison.wait_errors(["compete"])["compete"], 0.05)
        self.assertGreater(comparison.time("compete", "[preempted]"), 0.99 * comparison.time("compete"))
        self.assertGreater(comparison.time("take_lock", "[blocked]"), 0.5 * comparison.time("take_lock"))
        assert_within_5_percent(self, comparison.life_errors())

    def test_other_commands_and_perf_read_the_recording(self):
        self.need_kernel()
        comparison = self.compare_all(5, 4)
        for command, name in ("inject", "injected.data"), ("archive", "packed.tar.zst"):
            unspool(command, "-o", self.here / name, self.data)
            copy = Comparison(self.here / name, self.result.stdout)
            self.assertEqual(copy.waits, comparison.waits)
        self.assertIn("--weight off-cpu", unspool("doctor", self.data).stdout)
        self.assertEqual(comparison.stacks("period"), comparison.stacks("period", "-e", "cycles,cpu-clock"))
        need_perf()
        text = run("perf", "script", "--show-switch-events", "-i", self.data).stdout
        self.assertRegex(text, r"sleep_long(.|\n)*PERF_RECORD_SWITCH OUT")

    def test_every_command_that_counts_takes_both_weights(self):
        self.need_kernel()
        comparison = self.compare_all(5, 2)
        for weight in "off-cpu", "wall":
            with self.subTest(weight):

                def output(command, *arguments, text=True):
                    return unspool(command, "--weight", weight, "-i", self.data, *arguments, text=text).stdout

                stacks = comparison.stacks(weight)
                whole = sum(stacks.values())
                part = sum(length for stack, length in stacks.items() if "sleep_long" in stack)
                self.assertGreater(part, 0.95 * comparison.least["sleep_long"])
                share = re.escape(f"{100 * part / whole:.2f}%")
                self.assertRegex(output("report", "--children", "-g", "none"), share + r".* sleep_long\n")
                self.assertRegex(
                    output("flamegraph", "--format", "svg", "-o", "-"), "sleep_long\n[^<]*" + share
                )
                samples = read_pprof(output("export", "--format", "pprof", "-o", "-", text=False)).samples
                self.assertEqual(sum(each.values[-1] for each in samples if "sleep_long" in each.stack), part)
                profiles = json.loads(output("export", "--format", "speedscope", "-o", "-"))["profiles"]
                self.assertEqual(sum(sum(profile["weights"]) for profile in profiles), whole)
                listing = json.loads(output("annotate", "--json", "--no-instructions", "sleep_long"))
                self.assertEqual((listing["weight"], listing["functions"][0]["total"]), (whole, part))
                rows = json.loads(unspool("diff", "--weight", weight, "--json", self.data, self.data).stdout)[
                    "rows"
                ]
                self.assertIn(
                    part, [row["total"]["after"] for row in rows if row["function"] == "sleep_long"]
                )

    def test_a_range_of_a_live_stream(self):
        pid = self.start_deadlock().pid
        recorder = self.start(
            RECORDER, "-q", "--off-cpu", "-p", pid, "-o", "-", "sleep", "0.2", stdout=subprocess.PIPE
        )
        text = unspool(
            "folded", "--weight", "wall", "--time", "+0.05,+0.149999999", "-", stdin=recorder.stdout
        ).stdout
        self.assertEqual(self.assert_stuck(parse_folded(text)), 100 * MS)

    def test_perfs_own_recording_of_switches(self):
        self.need_kernel()
        need_perf()
        events = "-e", "cpu-clock/freq=200/", "-e", "context-switches/period=1/", "--switch-events"
        command = (
            "perf",
            "record",
            "-N",
            "-B",
            *events,
            "--call-graph",
            "dwarf,4096",
            "-m",
            "8M",
            "-o",
            self.data,
        )
        comparison = Comparison(self.data, run(*command, self.timed, "all", 20, 4, self.timed).stdout)
        assert_within_5_percent(self, comparison.wait_errors(SLEEPS))
        assert_within_5_percent(self, comparison.life_errors())

    def test_a_thread_that_gets_no_processor_is_preempted_from_the_start(self):
        pinned = "taskset", "-c", max(os.sched_getaffinity(0))
        # Its rival is in the same session, since the scheduler may give each session an equal share.
        script = "spin() { while :; do :; done; }; spin & echo; spin"
        starved = self.start(*pinned, "sh", "-c", script, stdout=subprocess.PIPE)
        starved.stdout.readline()
        os.sched_setscheduler(starved.pid, os.SCHED_IDLE, os.sched_param(0))
        self.record("--off-cpu", "-p", starved.pid, "--", "sleep", "0.3")
        self.end(starved)
        self.assertGreater(
            sum(length for stack, length in self.waits().items() if stack[-1] == "[preempted]"), 150 * MS
        )

    def test_a_storm_of_switches_is_sampled(self):
        self.need_kernel()
        comparison = self.compare("storm", 10_000, options=["-F", "200"])
        self.assertIn("got its own stack", self.result.stderr)
        samples = sum(comparison.stacks("samples", "-e", "context-switches").values())
        self.assertLess(samples, 5_000)
        assert_within_5_percent(self, comparison.life_errors())

    def test_a_deadlock_shows_where_each_thread_is_stuck(self):
        self.record("--off-cpu", "-p", self.start_deadlock().pid, "--", "sleep", "0.2")
        self.assertGreaterEqual(self.assert_stuck(self.waits()), 200 * MS)

    def compare_as_user(self, *arguments):
        """Where this machine has no such user, its refusal of the kernel's samples is imitated."""
        if os.geteuid() or Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
            return self.compare(*arguments, env=self.kernel("user-only"))
        self.folder.chmod(0o755)
        self.here.chmod(0o777)
        command = shutil.copy(RECORDER, self.here), "-N", "--off-cpu", self.timed, *arguments
        self.result = run(*command, cwd=self.here, user=NOBODY)
        return Comparison(self.data, self.result.stdout)

    def test_without_the_kernel_a_wait_has_its_own_stack_or_none(self):
        # How many are seen depends on how soon the recorder gets a processor.
        comparison = self.compare_as_user("all", 100, 4, self.timed)
        self.assertIn("looking at blocked threads", self.result.stderr)
        for place, error in comparison.wait_errors(SLEEPS).items():
            self.assertTrue(-1 < error < 0.05, (place, error))
        all_of_piper = comparison.time("piper") / comparison.least["read_pipe"]
        self.assertGreater(all_of_piper, 0.95)
        assert_within_5_percent(self, comparison.life_errors())
        self.assertEqual(comparison.time("compete", "[preempted]"), 0)
        self.assertGreater(comparison.time("rival", "[unseen]", "[preempted]"), 0)

    def test_without_the_kernel_short_waits_go_to_no_stack_that_was_seen(self):
        comparison = self.compare("storm", 4_000, env=self.kernel("user-only"))
        self.assertLess(comparison.time("sleep_short"), 1.05 * comparison.most["sleep_short"])
        self.assertGreater(comparison.time("[unseen]"), 0)

    def test_a_look_needs_no_frame_pointer(self):
        for flags in ["-O0"], ["-O2", "-fno-omit-frame-pointer"]:
            with self.subTest(flags=flags):
                process = self.start_deadlock(self.build("framed", *flags))
                self.record(
                    "--off-cpu", "-p", process.pid, "--", "sleep", "0.1", env=self.kernel("user-only")
                )
                self.assert_stuck(self.waits())
                self.end(process)

    def test_only_the_chosen_thread_is_looked_at(self):
        self.record("--off-cpu", "-t", self.start_deadlock().pid, "--", "sleep", "0.1")
        self.assert_stuck(self.waits(), ["play_together"])

    def test_every_kind_of_call_graph(self):
        pid = self.start_deadlock().pid
        for kind in "fp", "dwarf", "dwarf,65528":
            with self.subTest(kind):
                self.record("--off-cpu", "--call-graph", kind, "-p", pid, "--", "sleep", "0.1")
                self.assert_stuck(self.waits())

    def test_a_short_recording_meets_every_thread_of_a_crowd(self):
        process = self.start(self.timed, "crowd", 100)
        wait_until(lambda: is_asleep(process.pid, 101))
        self.record("--off-cpu", "-p", process.pid, "--", "true")
        text = unspool("script", "--weight", "off-cpu", "-F", "tid", self.data).stdout
        self.assertEqual(len(set(text.split())), 101)

    def test_a_pause_is_left_out(self):
        for name in "control", "ack":
            os.mkfifo(self.here / name)
        recorder = self.start_recorder(
            "--off-cpu", "-D", "-1", "--control", "fifo:control,ack", "-p", self.start_deadlock().pid
        )
        times = []
        with open(self.here / "control", "wb", 0) as control, open(self.here / "ack", "rb", 0) as ack:
            for command in b"enable", b"disable", b"enable", b"disable", b"stop":
                asked = time.monotonic_ns()
                control.write(command + b"\n")
                ack.read(5)
                times.append((asked, time.monotonic_ns()))
                time.sleep(0.02)
        self.assertEqual(recorder.wait(), 0)
        text = unspool("script", "--weight", "off-cpu", "-F", "time,period", "--ns", self.data).stdout
        waits = sorted({tuple(map(int, re.sub("[.:]", "", line).split())) for line in text.splitlines()})
        edges = [edge for start, length in waits for edge in (start, start + length)]
        self.assertEqual(len(edges), 4, waits)
        for edge, (asked, answered) in zip(edges, times):
            self.assertTrue(asked <= edge <= answered, (edges, times))

    def test_lost_records_make_no_false_waits(self):
        script = (
            f"sleep 0.02; kill -STOP $PPID; {self.timed} storm 10000; kill -CONT $PPID; sleep 0.3; sleep 0.1"
        )
        printed = self.record("--off-cpu", "-g", "-m", "16", "--", "sh", "-c", script).stdout
        result = unspool("folded", "--weight=wall", self.data)
        # The rings are full before the last three of the five naps, of 5 ms each.
        self.assertGreater(float(re.search(r"([\d.]+) s of its", result.stderr)[1]), 0.015)
        asker = sum(length for stack, length in parse_folded(result.stdout).items() if stack[0] == "asker")
        comparison = Comparison(self.data, printed)
        self.assertLess(asker, comparison.most[comparison.tids[0]] - 15 * MS)

    def test_switch_events_alone_give_lengths(self):
        self.record("--switch-events", "--", "sleep", "0.1")
        waits = self.waits()
        self.assertEqual({stack[1] for stack in waits}, {"[unseen]"})
        self.assertGreater(sum(waits.values()), 95 * MS)

    def test_some_processors_are_not_enough(self):
        result = self.record("--off-cpu", "-C", "0", "--", "true", check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn("without -C", result.stderr)

    def test_an_old_kernel_is_named(self):
        result = self.record("--off-cpu", "true", env=self.kernel("linux-3.14"), check=False)
        self.assertEqual(result.returncode, 1)
        self.assertIn("Linux 4.3", result.stderr)


if __name__ == "__main__":
    harness.main()
