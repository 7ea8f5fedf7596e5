"""Each sample sees the names and mappings that its thread had at its time."""

from support import harness
from support import perfdata as pd
from support.samples import read_samples
from support.scene import doctor

NOWHERE = "[unknown]"


class Processes(harness.TestCase):
    def setUp(self):
        self.data = pd.Recording()
        self.data.comm(7, "parent")
        self.data.mmap(7, 0x10000, 0x4000, "/no/a", offset=0x1000)

    def seen(self, *arguments):
        samples, _ = read_samples(self.data.write(self.scratch() / "perf.data"), *arguments)
        return [(sample.comm, *sample.frames[0]) for sample in samples]

    def test_a_mapping_splits_an_older_one(self):
        self.data.sample(7, 0x11010)
        self.data.mmap(7, 0x11000, 0x1000, "/no/b")
        for address in (0x10010, 0x11010, 0x12010):
            self.data.sample(7, address)
        expected = [("/no/a", 0x2010), ("/no/a", 0x1010), ("/no/b", 0x10), ("/no/a", 0x3010)]
        self.assertEqual([place[1:] for place in self.seen()], expected)

    def test_data_takes_the_place_of_code(self):
        self.data.mmap(7, 0x10000, 0x4000, "/no/table", executable=False)
        self.data.sample(7, 0x10010)
        self.assertNotEqual(self.seen()[0][1], "/no/a")

    def test_a_fork_copies_and_a_thread_shares(self):
        self.data.fork(8, 7)
        self.data.fork(7, 7, tid=9)
        self.data.comm(7, "worker", tid=9)
        self.data.mmap(7, 0x10000, 0x1000, "/no/b")
        self.data.sample(8, 0x10010)
        self.data.sample(7, 0x10010, tid=9)
        self.assertEqual(self.seen(), [("parent", "/no/a", 0x1010), ("worker", "/no/b", 0x10)])

    def test_exec_forgets_mappings_and_a_new_name_does_not(self):
        self.data.comm(7, "renamed")
        self.data.sample(7, 0x10010)
        self.data.comm(7, "other", is_exec=True)
        self.data.sample(7, 0x10010)
        self.assertEqual(self.seen(), [("renamed", "/no/a", 0x1010), ("other", NOWHERE, 0x10010)])

    def test_a_reused_pid_starts_afresh(self):
        self.data.comm(1, "init")
        self.data.exit(7)
        self.data.sample(7, 0x10010)
        self.data.fork(7, 1)
        self.data.sample(7, 0x10010)
        self.assertEqual(self.seen(), [("parent", "/no/a", 0x1010), ("init", NOWHERE, 0x10010)])

    def test_threads_outlive_their_leader_and_many_other_exits(self):
        self.data.fork(7, 7, tid=8)
        self.data.exit(7)
        for pid in range(100, 3000):
            self.data.fork(pid, 7)
            self.data.exit(pid)
        self.data.fork(7, 7, tid=9)
        self.data.sample(7, 0x10010, tid=8)
        self.data.sample(7, 0x10010, tid=9)
        self.assertEqual([place[1] for place in self.seen()], ["/no/a", "/no/a"])

    def test_threads_without_a_name(self):
        self.data.sample(0, 0x10)
        self.data.sample(50, 0x10, tid=51)
        self.assertEqual([place[0] for place in self.seen()], ["swapper", ":51"])

    def test_a_mapping_counts_from_its_time_not_its_position(self):
        self.data.sample(7, 0x20010, time=2_000_000_002)
        self.data.sample(7, 0x20010, time=2_000_000_000)
        self.data.round()
        self.data.mmap(7, 0x20000, 0x1000, "/no/b", time=2_000_000_001)
        self.assertEqual([place[1] for place in self.seen()], [NOWHERE, "/no/b"])

    def test_modules_overlay_the_kernel(self):
        base = 0xFFFFFFFF81000000
        self.data.kernel(base, 0x7F000000)
        self.data.mmap(-1, base + 0x40000000, 0x1000, "[nvme]", time=0)
        for offset in (0x10, 0x40000010):
            self.data.sample(7, chain=[pd.KERNEL, base + offset])
        self.assertEqual([place[1] for place in self.seen()], ["[kernel.kallsyms]", "[nvme]"])

    def test_a_lost_architecture_is_inferred(self):
        cases = [("arm64", pd.snapshot_event("aarch64"), "/no/a", 0x10010)]
        cases += [("arm", pd.snapshot_event("armv7l"), "/no/a", 0x10010)]
        cases += [("x86-64", pd.snapshot_event("x86_64"), "/no/a", 0x10010)]
        cases += [("arm64", pd.Event(register_mask=1 << 30), "/no/a", 0x10010)]
        cases += [("arm64", pd.Event(), "/no/a", 0xFFFF800080001000)]
        cases += [("arm", pd.Event(), "/no/lib/ld-linux-armhf.so.3", 0x10010)]
        for arch, event, path, address in cases:
            data = pd.Recording(event)
            data.mmap(7, 0x10000, 0x1000, path)
            data.sample(7, address)
            path = data.write(self.scratch() / "perf.data", finished=False)
            self.assertEqual(doctor(path)["arch"], arch)


if __name__ == "__main__":
    harness.main()
