"""Waits in made-up recordings, whose true lengths are known to the nanosecond."""
import collections
import random
import re
import struct

from support import harness, perfdata
from support.harness import parse_folded, unspool
from support.perfdata import USER, Event, Recording
from support.story import LOCK, MS, SLEEP, START, THROTTLE, UNTHROTTLE, WORK, Story, simple_story

NAMES = {"[app+0x100]": "sleep", "[app+0x200]": "lock", "[app+0x300]": "work"}


class Case(harness.TestCase):
    def write(self, data, **options):
        return data.write(self.scratch() / "perf.data", **options)

    def weigh(self, story, *options, weight="off-cpu", **writing):
        """Milliseconds by stack, without the marks of an incomplete one."""
        data = getattr(story, "data", story)
        self.result = unspool("folded", "--weight", weight, *options, self.write(data, **writing))
        totals = collections.Counter()
        for line in self.result.stdout.splitlines():
            stack, time = line.rsplit(" ", 1)
            frames = [NAMES.get(frame, frame) for frame in stack.split(";") if frame != "[incomplete]"]
            totals[" ".join(frames)] += int(time)
        return {stack: time / MS for stack, time in totals.items()}


WAITS = {"app sleep [blocked]": 30, "app work [preempted]": 5, "app lock [blocked]": 100}


class SwitchRecords(Case):
    def test_each_wait_has_its_stack_state_and_length(self):
        self.assertEqual(self.weigh(simple_story()), WAITS)
        self.assertIn("130.00 ms blocked, 5.00 ms preempted", self.result.stderr)
        self.assertEqual(self.weigh(simple_story(), pipe=True), WAITS)
        self.assertEqual(self.weigh(simple_story(big_endian=True)), WAITS)
        self.assertEqual(self.weigh(simple_story(), "--stitch"), WAITS)

    def test_the_tracepoint_serves_as_well(self):
        story = simple_story(switch_event=Event(name="sched:sched_switch", type=2, config=300))
        self.assertEqual(self.weigh(story), WAITS)

    def test_wall_time_is_the_threads_life(self):
        expected = {**WAITS, "app work": 3, "app [unseen] [running]": 3}
        self.assertEqual(self.weigh(simple_story(), weight="wall"), expected)

    def test_time_in_the_kernel_is_not_given_to_samples_of_user_space(self):
        story = Story(clock_flags=[perfdata.FLAG_EXCLUDE_KERNEL])
        story.switch(0, "running")
        story.sample(100)
        story.sample(101)
        self.assertEqual(self.weigh(story, weight="wall"), {"app work": 2, "app [unseen] [running]": 99})

    def test_the_default_weight_counts_running_only(self):
        self.assertEqual(self.weigh(simple_story(), weight="period"), {"app work": 2})
        self.assertIn("--weight off-cpu", self.result.stderr)

    def test_a_look_names_only_the_wait_that_it_fell_in(self):
        story = Story()
        story.wait(0, 20)
        story.switch(21, "blocked")
        story.look(25, LOCK)
        story.switch(41, "running")
        story.look(41.5, SLEEP)
        story.wait(42, 62)
        self.assertEqual(self.weigh(story), {"app lock [blocked]": 20, "app [unseen] [blocked]": 40})
        self.assertIn("66.7% of that is [unseen]", self.result.stderr)

    def test_waits_count_from_the_start_and_until_the_end(self):
        story = Story()
        story.look(0, LOCK)
        story.switch(70, "running", pid=8)
        story.switch(71, "blocked", SLEEP, pid=8)
        story.end(1000)
        expected = {"app lock [blocked]": 1000, "other [unseen] [blocked]": 70, "other sleep [blocked]": 929}
        self.assertEqual(self.weigh(story), expected)

    def test_a_thread_that_was_runnable_at_the_start_was_not_blocked(self):
        story = Story()
        story.mark(UNTHROTTLE, 0)
        story.find_runnable(1)
        story.find_runnable(1, pid=8)
        story.switch(20, "running")
        story.end(100)
        self.assertEqual(self.weigh(story), {"app [unseen] [preempted]": 20})
        story.find_runnable(50, pid=8, is_starved=True)
        self.assertEqual(self.weigh(story, "--pid", "8"), {"other [unseen] [preempted]": 100})

    def test_a_pause_in_the_recording_is_no_wait(self):
        story = Story()
        story.switch(0, "blocked", SLEEP)
        story.end(10)
        story.switch(10.1, "blocked", SLEEP, pid=8)
        story.mark(UNTHROTTLE, 100)
        story.look(103, LOCK)
        story.mark(UNTHROTTLE, 150)
        self.assertEqual(self.weigh(story), {"app sleep [blocked]": 10, "app lock [blocked]": 50})

    def test_a_new_thread_waits_for_a_processor_unless_it_is_not_recorded(self):
        story = Story()
        story.switch(0, "running")
        story.data.fork(7, 7, tid=70, time=story.at(1))
        story.data.fork(7, 7, tid=71, time=story.at(1))
        story.switch(4, "running", tid=70)
        story.end(100)
        self.assertEqual(self.weigh(story), {"app [unseen] [preempted]": 3})

    def test_idle_processors_and_ended_threads_do_not_wait(self):
        story = Story()
        story.wait(0, 50, pid=0, is_cpu_wide=True)
        story.wait(51, 61, SLEEP, is_cpu_wide=True)
        story.data.exit(7, time=story.at(62))
        story.switch(63, "blocked", LOCK, is_cpu_wide=True)
        story.end(100)
        self.assertEqual(self.weigh(story), {"app sleep [blocked]": 10})

    def test_a_switch_that_is_told_twice_counts_once(self):
        story = Story()
        story.switch(0, "blocked", SLEEP)
        story.wait(0.001, 10)
        story.switch(10.001, "running")
        self.assertEqual(self.weigh(story), {"app sleep [blocked]": 10})

    def test_script_prints_each_wait(self):
        path = self.write(simple_story().data)
        text = unspool("script", "--weight", "off-cpu", path).stdout
        found = re.findall(r"([\d.]+): +(\d+) +off-cpu: *\n\s+0 (\S+)", text)
        self.assertEqual(
            found,
            [
                ("5.002000", "30000000", "[blocked]"),
                ("5.034000", "5000000", "[preempted]"),
                ("5.040000", "100000000", "[blocked]"),
            ],
        )

    def test_doctor_tells_of_waits_and_of_looks_that_saw_nothing(self):
        story = simple_story()
        story.look(200, 0, pid=8)
        text = unspool("doctor", self.write(story.data)).stdout
        self.assertIn("--weight off-cpu", text)
        self.assertIn("A look at a blocked thread", text)
        self.assertNotIn("no recorded mapping", text)

    def test_a_recording_without_waits_says_so(self):
        for event, advice in (Event(), "record --off-cpu"), (Event("cs", config=3), "--switch-events"):
            data = Recording(event)
            data.sample(7, 0x1000)
            for command in "folded", "report", "flamegraph", "script":
                result = unspool(command, "--weight", "wall", "-o", "-", self.write(data), check=False)
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertRegex(result.stderr, f"has no waits.*{advice}")


class Filters(Case):
    def test_a_range_of_time_cuts_waits(self):
        cut = self.weigh(simple_story(), "--time", "5.022,5.049999999")
        self.assertEqual(
            cut, {"app sleep [blocked]": 10, "app work [preempted]": 5, "app lock [blocked]": 10}
        )

    def test_seconds_from_the_start_cut_the_waits_of_a_stream_too(self):
        expected = {"app sleep [blocked]": 10, "app work [preempted]": 5, "app lock [blocked]": 10}
        self.assertEqual(self.weigh(simple_story(), "--time", "+0.022,+0.049999999"), expected)
        arguments = "folded", "--weight", "off-cpu", "--time", "+0.022,+0.049999999", "-"
        stream = self.write(simple_story().data, pipe=True).read_bytes()
        self.assertEqual(unspool(*arguments, input=stream, text=False).stdout.decode(), self.result.stdout)

    def test_a_wait_counts_in_each_step_of_time_for_its_part(self):
        report = (
            "report",
            "--weight",
            "off-cpu",
            "-F",
            "time,period",
            "-s",
            "time",
            self.write(simple_story().data),
        )
        text = unspool(*report, "--time-quantum", "50ms", "-g", "none").stdout
        steps = [(time, int(weight) / MS) for time, weight in re.findall(r"^ *(5\.\d+) +(\d+)", text, re.M)]
        self.assertEqual(sorted(steps), [("5.000000", 45), ("5.050000", 50), ("5.100000", 40)])
        result = unspool(*report, "--time-quantum", "1ns", check=False)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("a longer --time-quantum", result.stderr)

    def test_ranges_within_one_wait_count_once_where_they_overlap(self):
        ranges = "5.100,5.109999999 5.050,5.069999999 5.060,5.079999999"
        self.assertEqual(self.weigh(simple_story(), "--time", ranges), {"app lock [blocked]": 40})

    def test_percentages_cover_the_waits(self):
        story = Story()
        story.look(0, LOCK)
        story.end(1000)
        self.assertEqual(self.weigh(story, "--time", "25%-50%"), {"app lock [blocked]": 250})

    def test_other_threads_are_left_out(self):
        story = simple_story()
        story.wait(0, 9, SLEEP, pid=8)
        self.assertEqual(self.weigh(story, "--comm", "app"), WAITS)
        self.assertEqual(self.weigh(story, "--pid", "8"), {"other sleep [blocked]": 9})


class Losses(Case):
    def test_a_wait_is_not_carried_over_a_loss(self):
        story = Story()
        story.switch(0, "blocked", SLEEP, cpu=1)
        story.switch(10, "running", pid=8)
        # Here the thread may have run on processor 0, whose ring is full, and blocked anywhere.
        story.switch(90, "running", cpu=1)
        story.lose(100)
        story.wait(110, 115, LOCK)
        found = self.weigh(story, "--pid", "7")
        self.assertEqual(found, {"app sleep [blocked]": 10, "app lock [blocked]": 5})
        self.assertIn("lacks some switch records", self.result.stderr)

    def test_the_record_that_brings_the_report_of_a_loss_does_not_hide_it(self):
        story = Story()
        story.wait(0, 10, SLEEP)
        story.switch(20, "blocked", LOCK)
        story.switch(100, "running")
        story.lose(100.001)
        self.assertEqual(self.weigh(story), {"app sleep [blocked]": 10})

    def test_nothing_counts_while_a_ring_is_full(self):
        story = Story()
        story.switch(0, "blocked", SLEEP, cpu=1)
        story.mark(THROTTLE, 10, by_overflow=True)
        story.wait(1000, 2000, WORK, cpu=1)
        story.mark(UNTHROTTLE, 5000)
        story.wait(5010, 5015, LOCK, cpu=1)
        self.assertEqual(self.weigh(story), {"app sleep [blocked]": 10, "app lock [blocked]": 5})
        self.assertIn("5.000 s of its threads' time are left out", self.result.stderr)

    def test_a_look_takes_a_thread_up_again(self):
        story = Story()
        story.switch(0, "blocked", SLEEP)
        story.lose(100)
        story.look(110, LOCK)
        story.end(200)
        self.assertEqual(self.weigh(story), {"app lock [blocked]": 90})

    def test_a_thread_that_is_sampled_does_not_wait(self):
        story = Story()
        story.switch(0, "blocked", SLEEP)
        for time in range(50, 54):
            story.sample(time)
        story.wait(54, 60, LOCK)
        self.assertEqual(self.weigh(story), {"app lock [blocked]": 6})

    def test_two_departures_in_a_row_make_no_wait(self):
        story = Story()
        story.switch(0, "blocked", SLEEP)
        story.wait(50, 60, LOCK)
        self.assertEqual(self.weigh(story), {"app lock [blocked]": 10})


class SampledSwitches(Case):
    def test_weights_are_unbiased_and_a_rare_long_wait_is_not_multiplied(self):
        story, truth, time = Story(), collections.Counter(), 0
        chance = random.Random(1)
        for count in range(20_000):
            where, length = chance.choice([(SLEEP, 0.005), (LOCK, 0.005), (LOCK, 0.05)])
            if count == 11 * 900:
                where, length = WORK, 300
            story.wait(time, time + length, where if count % 11 == 0 else None, period=11)
            truth[where] += length
            time += length + 0.002
        found = self.weigh(story)
        self.assertAlmostEqual(sum(found.values()), sum(truth.values()), 3)
        self.assertEqual(found["app work [blocked]"], 300)
        self.assertAlmostEqual(found["app sleep [blocked]"] / truth[SLEEP], 1, delta=0.08)
        self.assertAlmostEqual(found["app lock [blocked]"] / truth[LOCK], 1, delta=0.02)

    def test_once_every_switch_is_sampled_again_a_stack_stands_for_no_other(self):
        story = Story()
        story.wait(0, 1, WORK, period=13)
        story.wait(2, 3, WORK)
        story.wait(10, 14)
        story.wait(20, 24, LOCK)
        expected = {"app work [blocked]": 2, "app [unseen] [blocked]": 4, "app lock [blocked]": 4}
        self.assertEqual(self.weigh(story), expected)

    def test_a_look_at_a_long_wait_stands_for_no_other(self):
        story = Story()
        story.wait(0, 1, WORK, period=13)
        story.wait(10, 110)
        story.wait(200, 300)
        story.look(205, LOCK)
        expected = {"app work [blocked]": 1, "app [unseen] [blocked]": 100, "app lock [blocked]": 100}
        self.assertEqual(self.weigh(story), expected)

    def test_a_gap_that_chance_cannot_explain_stays_unseen(self):
        story = Story()
        for count in range(1001):
            story.wait(2 * count, 2 * count + 1, LOCK if count % 1000 == 0 else None, period=2)
        self.assertGreater(self.weigh(story)["app [unseen] [blocked]"], 960)


class PerfOffCpu(Case):
    SUMS = 0xFFFFFFFF << 32

    def recording(self, fields):
        self.event = Event(name="offcpu-time", config=10, fields=fields)
        data = Recording(Event(period=MS), self.event)
        data.comm(7, "app", time=0)
        data.comm(7, "worker", tid=9, time=0)
        data.mmap(7, 0x1000, 0x1000, "/bin/app", time=0)
        data.sample(7, WORK, time=START, period=MS)
        return data

    def add_raw(self, data, first_id, second_id, length, where, time):
        raw = struct.pack("<iiQQQQQ4x", first_id, second_id, length * MS, 2, USER, where, 0)
        data.sample(0, ip=0, period=0, event=self.event, raw=raw, time=time)

    def new_form(self):
        data = self.recording(perfdata.USUAL & ~perfdata.CALLCHAIN | perfdata.RAW)
        self.add_raw(data, 9, 7, 600, LOCK, START + 700 * MS)  # as perf 6.16 has the ids
        self.add_raw(data, 7, 9, 800, LOCK, START + 1600 * MS)
        self.add_raw(data, 7, 7, 250, SLEEP, self.SUMS)
        return data

    def old_form(self):
        data = self.recording(perfdata.USUAL)
        data.sample(7, SLEEP, event=self.event, period=250 * MS, time=self.SUMS)
        return data

    def test_the_old_form(self):
        data = self.old_form()
        self.assertEqual(self.weigh(data), {"app sleep [blocked]": 250})
        self.assertEqual(self.weigh(data, weight="wall"), {"app sleep [blocked]": 250, "app work": 1})

    def test_the_new_form(self):
        expected = {"app sleep [blocked]": 250, "worker lock [blocked]": 1400}
        self.assertEqual(self.weigh(self.new_form()), expected)
        self.assertEqual(self.weigh(self.new_form(), "--tid", "9"), {"worker lock [blocked]": 1400})
        plain = self.weigh(self.new_form(), "-e", "offcpu-time", weight="period")
        self.assertEqual(plain, {"app sleep": 250, "worker lock": 1400})

    def test_sums_have_no_place_in_time(self):
        self.assertEqual(
            self.weigh(self.new_form(), "--time", "5.6,5.899999999"), {"worker lock [blocked]": 200}
        )
        self.assertIn("--time leaves them out", self.result.stderr)

    def test_raw_data_that_is_too_short_is_left_out(self):
        data = self.new_form()
        data.sample(
            0, ip=0, event=self.event, raw=struct.pack("<iiQQ4x", 7, 7, MS, 2**60), time=self.SUMS + 1
        )
        self.assertEqual(sum(self.weigh(data).values()), 1650)
        self.assertIn("1 sample is damaged", self.result.stderr)

    def test_inject_keeps_them(self):
        injected = self.scratch() / "injected.data"
        unspool("inject", "-o", injected, self.write(self.old_form()))
        self.assertIn("[blocked] 250000000", unspool("folded", "--weight=off-cpu", injected).stdout)
        unspool("inject", "-o", injected, self.write(self.new_form()))
        self.assertEqual(
            sum(parse_folded(unspool("folded", "--weight=off-cpu", injected).stdout).values()), 1650 * MS
        )


if __name__ == "__main__":
    harness.main()
