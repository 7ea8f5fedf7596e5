"""Tracepoints, a real PMU's terms and processors that come and go, on an arm64 kernel under QEMU."""
import os
import shutil

from support import harness
from support.harness import ROOT, compiler, parse_folded, run, unspool
from system.guest_jobs import GUEST

CLOSED = [f"fd: {1000 + number:#010x}" for number in range(20)]  # by counted.c
# It counts instructions, of 4 ns each. The guest's clocks run on while QEMU runs the other processor.
SPIN = """#include <stdlib.h>
__attribute__((noipa)) void spin(long ms) {
  for (long i = 0; i < ms * 125000; i++) asm volatile("");
}
int main(int count, char **words) { spin(atol(words[1])); return 0; }"""


class Events(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        programs = cls.folder / "programs"
        programs.mkdir()
        run(ROOT / "scripts/cross-build", "recorder", "arm64", "armhf", timeout=900)
        for arch in ("arm64", "armhf"):
            shutil.copy(ROOT / f"build/static/unspool-record-{arch}", programs)
        run(*compiler("arm64"), "-O1", ROOT / "tests/record/counted.c", "-o", programs / "counted")
        run(*compiler("arm64"), "-O1", "-xc", "-", "-o", programs / "spin", input=SPIN)
        script = ROOT / "tests/system/events-in-guest.sh"
        console = run(
            GUEST, "arm64", cls.folder, script, env={**os.environ, "CPUS": "2"}, timeout=1500, check=False
        )
        assert console.returncode == 0, f"the guest failed:\n{console.stdout}{console.stderr}"
        cls.places = ("--sysroot", run(GUEST, "arm64", "--root").stdout.strip(), "--debug-dir", programs)

    def log(self, name, status=0):
        log = (self.folder / f"{name}.log").read_text()
        self.assertEqual(int((self.folder / f"{name}.status").read_text()), status, log)
        return log

    def read(self, command, name, *options):
        return unspool(command, *self.places, self.folder / f"{name}.data", *options).stdout

    def samples(self, name, *frames, options=()):
        """Of the stacks that have those frames in a row."""
        stacks = parse_folded(self.read("folded", name, "--weight", "samples", *options))
        return sum(count for stack, count in stacks.items() if ";".join(frames) in ";".join(stack))

    def fields(self, name, *options):
        return [
            line.strip() for line in self.read("script", name, "-G", "-F", "trace", *options).splitlines()
        ]

    def test_every_hit_has_its_fields_and_its_stack(self):
        for name in ("calls", "streamed"):
            self.assertEqual(self.fields(name)[-20:], CLOSED)
            self.assertEqual(self.samples(name, "main", "close_in_vain", "syscall"), 20)

    def test_perf_records_and_prints_the_same(self):
        self.assertEqual(self.fields("calls"), self.fields("perfs-calls"))
        by_perf = (self.folder / "calls-by-perf.log").read_text().splitlines()
        self.assertEqual([line.strip() for line in by_perf], self.fields("calls"))

    def test_filters(self):
        for name in ("filtered", "narrow"):
            self.assertEqual(self.fields(name), CLOSED[15:])
        self.assertIn("refuses the filter 'colour == 1'", self.log("bad-filter", 1))

    def test_a_pattern_beside_another_kind_of_event(self):
        self.assertEqual(self.fields("pattern", "-e", "syscalls:sys_enter_close")[-20:], CLOSED)
        self.assertEqual(
            self.fields("pattern", "-e", "syscalls:sys_exit_close")[-20:], ["0xfffffffffffffff7"] * 20
        )
        self.assertEqual(self.samples("pattern", "touch_pages", options=("-e", "page-faults")), 60)

    def test_the_whole_machine(self):
        self.assertEqual(sum("filename=/tmp/programs/counted" in line for line in self.fields("machine")), 2)

    def test_the_list_has_perfs_tracepoints(self):
        listed = (self.folder / "list.log").read_text().splitlines()
        ours = {line.split()[0] for line in listed if "[Tracepoint" in line}
        self.assertGreater(len(ours), 1000)
        self.assertEqual(
            ours, {name for name in (self.folder / "perf-list.log").read_text().split() if ":" in name}
        )
        self.assertIn("armv8_pmuv3/cpu_cycles/", [line.split()[0] for line in listed])

    def test_without_tracefs_the_remedy_is_named(self):
        self.assertIn("mount -t tracefs", self.log("unmounted", 2))

    def test_a_counter_by_its_number_and_by_its_name(self):
        """QEMU counts a cycle for each nanosecond."""
        for name in ("terms", "alias"):
            self.assertGreater(self.samples(name, "main", "spin"), 0.9 * 100e6 / 200000)

    def test_attaching_loses_nothing_on_either_processor(self):
        for cpu in (0, 1):
            self.assertNotIn("lost", self.log(f"attached-{cpu}"))
            self.assertGreater(self.samples(f"attached-{cpu}", "main", "spin"), 200)

    def test_a_processor_that_returns_is_sampled_again(self):
        for name, comms in (
            ("replugged", ("before", "after")),
            ("replugged-named", ("before", "after")),
            ("replugged-command", ("before", "after")),
            ("plugged", ("after",)),
        ):
            with self.subTest(name):
                self.assertEqual("processor 1 was offline" in self.log(name), name != "replugged-command")
                for comm in comms:
                    self.assertGreater(self.samples(name, "main", "spin", options=("--comm", comm)), 75)


if __name__ == "__main__":
    harness.main()
