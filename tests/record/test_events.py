"""Events in perf's syntax, and perf's options, judged by a program that does known numbers of things.

Tracepoints need root and tracefs, so tests/system/check_events.py has them."""
import os
import re
import shutil

from record.recording_case import CLOCK, FOREVER, HERE, RECORDER, RecordingCase, count_samples
from support import harness
from support.harness import need, need_perf, parse_folded, run, unspool

PAGES, STORES = 60, 30
FAULTS = ("-e", "page-faults:u", "-c1")
SMALL = ("-m", "2M", "--call-graph", "unwind,2048")  # so that a burst fits, however late the recorder comes
# A source of events that stands for the kernel's software events, whose number 2 counts page faults.
SOURCE = {
    "type": "1",
    "format/event": "config:0-3",
    "format/split": "config1:0-1,8-9",
    "format/flag": "config2:5",
    "events/misses": "event=0x2",
    "events/misses.scale": "2",
    "events/partial": "event=0x2,split=?",
}


class Events(RecordingCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.counted = cls.folder / "counted"
        run("gcc", "-O1", "-no-pie", "-Wl,-z,now", HERE / "counted.c", "-o", cls.counted)
        for name, text in SOURCE.items():
            path = cls.folder / "sys/bus/event_source/devices/board" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
        cls.with_source = {**os.environ, "SYSFS_PATH": str(cls.folder / "sys")}

    def total(self, function, *options):
        done = unspool("folded", self.data, *options, check=False)
        self.assertTrue(not done.returncode or "no sample" in done.stderr, done.stderr)
        return sum(weight for stack, weight in parse_folded(done.stdout).items() if stack[-1] == function)

    def test_each_spelling_counts_the_same_faults(self):
        for event, name in (
            ("faults/period=1/u", "faults/period=1/u"),
            ("page-faults/period=1,name=mine/u", "mine"),
            ("board/event=2,period=1/u", "board/event=2,period=1/u"),
            ("board/config=0x2,period=1,call-graph=no/u", "board/config=0x2,period=1,call-graph=no/u"),
            ("board/misses,period=1/u", "board/misses,period=1/u"),
            ("MISSES/period=1/u", "MISSES/period=1/u"),
        ):
            with self.subTest(event):
                self.record(*SMALL, "-e", event, self.counted, env=self.with_source)
                self.assertEqual(unspool("evlist", self.data).stdout, name + "\n")
                self.assertEqual(self.total("touch_pages"), PAGES)

    def test_terms_land_in_their_bits(self):
        said = self.record(
            "-v", "-e", "board/split=0xe,partial,flag,freq=7/u", "true", env=self.with_source
        ).stderr
        self.assertIn("type 1, config 0x2, config1 0x302, config2 0x20, frequency 7,", said)

    def test_mistakes_in_events_are_named(self):
        for event, message in (
            ("board/event=16/", "the term 'event' of board has only 4 bits"),
            ("board/umask=1/", "its terms are event, flag, split, config"),
            ("board/partial/", "needs the term split=NUMBER"),
            ("board/event=two/", "takes a number, not 'two'"),
            ("board/event=2", "lacks the slash"),
            ("board/misses.scale/", "no term or event"),
            ("cpu-clock/event=2/", "cpu-clock/event=2/ takes the terms period"),
            ("cpu-clock/period=0/", "a number above 0"),
            ("{cpu-clock,faults", "lacks the brace"),
            ("cpu-clock}", "stray '}'"),
            ("mem:here", "is not a breakpoint"),
            ("faults --filter=fd==1", "must follow the -e of a tracepoint"),
        ):
            with self.subTest(event):
                done = self.record("-e", *event.split(), "true", env=self.with_source, check=False)
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)

    def test_all_that_is_listed_can_be_recorded(self):
        listed = unspool("list", "pmu", env=self.with_source).stdout + unspool("list", "sw").stdout
        self.assertRegex(listed, r"board/misses/ +\[Kernel PMU event]")
        self.assertRegex(listed, r"page-faults OR faults +\[Software event]")
        self.assertNotIn("scale", listed)
        names = [line.split()[0] for line in listed.splitlines()]
        self.record("-g", "-e", ",".join(names), "true", env=self.with_source)
        self.assertEqual(len(unspool("evlist", self.data).stdout.split()), len(names))
        self.assertEqual(run(RECORDER, "--list", "sw").stdout, unspool("list", "sw").stdout)
        self.assertEqual(unspool("list", "no-such-event", check=False).returncode, 1)

    def test_a_groups_members_are_read_at_the_leaders_samples(self):
        self.record(*SMALL, "-e", "{page-faults/period=10/,minor-faults}:uS", self.counted)
        self.assertEqual(self.total("touch_pages", "-e", "page-faults", "--weight", "samples"), PAGES / 10)
        # The member's count is read a moment before the fault that is sampled has reached it.
        self.assertAlmostEqual(self.total("touch_pages", "-e", "minor-faults"), PAGES, delta=10)

    def test_a_breakpoint_sees_every_store(self):
        address = re.search(r"(\w+) B watched", run("nm", self.counted).stdout)[1]
        event = "-e", f"mem:0x{address}/8:w:u"
        done = self.record(*SMALL, *event, self.counted, check=False)
        if re.search("no counter|no more breakpoints|not allowed", done.stderr):
            self.blame_machine(f"the recorder cannot set a breakpoint: {done.stderr}", *event)
        if "wrote 0 samples" in done.stderr:
            need_perf()
            run("perf", "record", "-N", *event, "-c1", "-o", self.here / "perfs", self.counted)
            self.assertEqual(run("perf", "script", "-i", self.here / "perfs", check=False).stdout, "")
            self.skipTest("this machine's breakpoints never fire")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.total("store"), STORES)

    def test_children_are_left_out_on_request(self):
        for options, faults in (((), PAGES), (("-i",), 0)):
            self.record(*SMALL, *FAULTS, *options, self.counted, "child")
            self.assertEqual(self.total("touch_pages"), faults)

    def test_the_datas_addresses(self):
        self.record(*SMALL, *FAULTS, "-d", self.counted)
        lines = unspool(
            "script", self.data, "-G", "-F", "addr,ip,sym", "-S", "touch_pages"
        ).stdout.splitlines()
        addresses = [int(line.split()[0], 16) for line in lines]
        self.assertEqual(
            addresses, [addresses[0] + page * os.sysconf("SC_PAGESIZE") for page in range(PAGES)]
        )

    def test_perfs_options_leave_a_recording_that_perf_reads(self):
        need_perf()
        for options in (
            "--sample-cpu -T -P -R -s -k mono --aio -B --buildid-mmap --no-bpf-event --proc-map-timeout 5000",
            "--call-graph fp,64 --user-callchains --all-user --per-thread -k 1",
            "--call-graph dwarf,2048 --user-regs=sp --sample-identifier --clockid CLOCK_MONOTONIC_RAW",
        ):
            with self.subTest(options):
                self.record(*SMALL, *FAULTS, *options.split(), self.counted)
                self.assertEqual(self.total("touch_pages"), PAGES)
                by_perf = run("perf", "script", "-i", self.data, "-G", "-F", "ip,sym").stdout
                self.assertEqual(by_perf.count("touch_pages"), PAGES)

    def test_only_what_runs_while_it_is_enabled_is_sampled(self):
        for name in ("before", "during", "after"):
            shutil.copy(self.counted, self.here / name)
        for name in ("control", "ack"):
            os.mkfifo(self.here / name)
        script = """say() { echo $1 >control; head -c5 ack >/dev/null; }
                    ./before; say enable; ./during; say disable; ./after"""
        self.record(
            "-g", "-m", "2M", *FAULTS, "-D", "-1", "--control", "fifo:control,ack", "sh", "-c", script
        )
        self.assertEqual(self.total("touch_pages"), PAGES)
        self.assertEqual(self.total("touch_pages", "--comm", "during"), PAGES)

    def test_control_takes_only_descriptors_that_were_inherited(self):
        """The recorder has opened 3 for its own ends by then, and 4 as its copy of 0."""
        for numbers in ("3", "0,3", "0,4", "99"):
            done = self.record("-D", "-1", "--control", f"fd:{numbers}", "touch", "ran", check=False)
            self.assertEqual((done.returncode, os.listdir(self.here)), (1, []), numbers)
            self.assertIn(f"--control: cannot open descriptor {numbers.split(',')[-1]}: ", done.stderr)
        done = self.record(*CLOCK, "--control", "fd:0,1", "sleep", 1000, input="ping\nstop\n")
        self.assertEqual(done.stdout, "ack\n\0" * 2)

    def test_a_command_of_control_needs_no_line_end(self):
        done = self.record(*CLOCK, "--control", "fd:0,1", "sleep", 1000, input="stop")
        self.assertEqual(done.stdout, "ack\n\0")

    def test_a_delay_ends_by_itself(self):
        self.record(*FAULTS, "-D", "600000", self.counted)
        self.assertEqual(self.total("touch_pages"), 0)
        self.record(*CLOCK, "-D", "20", "--max-size", "40K", "-z0", self.maze, FOREVER, 1)
        self.assertGreater(count_samples(self.data), 0)

    def test_a_command_that_the_kernel_keeps_from_being_sampled_is_told_of(self):
        need("setpriv")
        if os.geteuid():
            self.skipTest("only root can hand a program to another user")
        for folder in (self.folder, self.here):
            folder.chmod(0o777)
        shutil.copy(RECORDER, self.here)
        shutil.copy(self.counted, self.here / "secret")
        (self.here / "secret").chmod(0o711)
        user = ("setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups", "./unspool-record", "-q")
        for command, is_told in ((self.counted, False), ("./secret", True)):
            done = run(*user, command, cwd=self.here, check=False)
            if "not allowed" in done.stderr:
                self.skipTest(f"only root may record here: {done.stderr}")
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertEqual("did not let" in done.stderr, is_told, done.stderr)


if __name__ == "__main__":
    harness.main()
