"""What a process is believed to have mapped once records were lost."""
import signal
import subprocess

from support.harness import UNSPOOL, TestCase, compiler, main, need_perf, run, unspool
from support.perfdata import USER, Recording, snapshot_event
from support.scene import PID, build

FIXED, LIBRARY, MOVED = 0x400000, 0x7F10_0000_0000, 0x7F22_3344_5000
STACK, SP, IP = 0x7FFD_0000_0000, 7, 8

# Says when it has started and when it has worked, and each time waits to be told to go on.
PROGRAM = """
#include <time.h>
#include <unistd.h>
static void report(void) { char c = 0; write(1, &c, 1); read(0, &c, 1); }
int NAME(void) {
    for (clock_t end = clock() + 300000; clock() < end;) for (volatile int i = 0; i < 99999; i++);
}
int main(int count, char **words) { report(); NAME(); if (count > 1) execv(words[1], words + 1); report(); }
"""


class LostExec(TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.files = {name: build(cls.folder / name, name) for name in ("first", "second", "library")}
        cls.work = FIXED + cls.files["first"].symbols["first"]
        cls.caller = cls.files["library"].symbols["exported"] + 5

    def map(self, data, name, base):
        file = self.files[name]
        file.map(data, file.path, base, build_id=file.build_id)

    def start(self, *events):
        data = Recording(*events)
        self.map(data, "first", FIXED)
        self.map(data, "library", LIBRARY)
        return data

    def assert_leaves(self, data, wanted):
        done = unspool("script", "-G", "-F", "ip,sym", data.write(self.scratch() / "perf.data"))
        self.assertEqual([line.split()[1] for line in done.stdout.splitlines()], wanted)
        return done.stderr

    def sample(self, data, caller):
        data.sample(PID, chain=[USER, self.work, caller])

    def test_a_library_that_has_moved(self):
        data = self.start()
        self.sample(data, LIBRARY + self.caller)
        data.lost(9)
        self.sample(data, MOVED + self.caller)
        data.sample(PID, self.work)
        self.map(data, "second", FIXED)
        self.sample(data, MOVED + self.caller)
        warnings = self.assert_leaves(data, ["first", "[unknown]", "[unknown]", "second"])
        self.assertIn("called exec", warnings)

    def test_a_stack_that_has_moved(self):
        data = self.start(snapshot_event("x86_64", 64))
        for sp in STACK, STACK - 5000, STACK + 2**30:
            data.sample(PID, self.work, chain=[], registers={SP: sp, IP: self.work}, stack=bytes(64))
            data.lost(9)
        self.assert_leaves(data, ["first", "first", "[unknown]"])

    def test_a_loss_alone_costs_no_name(self):
        data = self.start()
        self.sample(data, LIBRARY + self.caller)
        data.lost(9)
        for caller in 0x1234, MOVED + 8, LIBRARY + self.caller, MOVED + self.caller:
            self.sample(data, caller)
        self.assertNotIn("called exec", self.assert_leaves(data, ["first"] * 5))

    def test_names_return_if_only_a_library_went_unrecorded(self):
        data = self.start()
        data.lost(9)
        data.sample(PID, MOVED)
        data.sample(PID, self.work)
        self.sample(data, LIBRARY + self.caller)
        self.assert_leaves(data, ["[unknown]", "[unknown]", "first"])

    def test_the_recorder_describes_the_process_again(self):
        need_perf()
        folder = self.scratch()
        for name in "first", "second":
            flags = "-w", "-no-pie", f"-DNAME=in_{name}", "-o", folder / name
            run(*compiler("x86-64"), *flags, "-xc", "-", input=PROGRAM)
        options = "-q", "-g", "-e", "cpu-clock:u", "-m", "16K", "-F", "4000", "-o", "data"
        command = UNSPOOL, "record", *options, "--", "./first", "./second"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, bufsize=0, **pipes) as recorder:
            for order in signal.SIGSTOP, signal.SIGCONT, signal.SIGCONT:
                recorder.stdout.read(1)
                recorder.send_signal(order)
                recorder.stdin.write(b".")
        done = unspool("script", "-G", "-F", "comm,ip,sym", folder / "data")
        self.assertIn("lost while recording", done.stderr)
        samples = [line.split() for line in done.stdout.splitlines() if " in_" in line]
        self.assertEqual((samples[-1][0], samples[-1][-1]), ("second", "in_second"))


if __name__ == "__main__":
    main()
