"""What `doctor` reports, on made-up recordings."""
from support import harness
from support.harness import unspool
from support.perfdata import KERNEL, USER, Event, Recording
from support.scene import BASE, PID, build, doctor, objcopy, put, record


def finding(report, problem):
    (found,) = [entry for entry in report["findings"] if entry["problem"] == problem]
    return found


class Doctor(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = build(cls.folder / "library.so")

    def setUp(self):
        self.root = self.scratch()

    def examine(self, data, *options):
        return doctor(data.write(self.root / "data"), *options)

    def test_missing_files_most_costly_first(self):
        data = Recording()
        for index, count in enumerate([1, 6, 3]):
            data.mmap(PID, BASE + index * 4096, 4096, f"/lib/{count}.so", build_id=f"0{count}" * 20)
            for _ in range(count):
                data.sample(PID, BASE + index * 4096)
        report = self.examine(data, "--sysroot", self.root)
        shares = [
            (entry["binary"], entry["share"])
            for entry in report["findings"]
            if entry["problem"] == "binary-missing"
        ]
        self.assertEqual(shares, [("/lib/6.so", 0.6), ("/lib/3.so", 0.3), ("/lib/1.so", 0.1)])
        self.assertEqual((report["samples"], sum(report["ends"].values())), (10, 10))
        text = unspool("doctor", self.root / "data", "--sysroot", self.root).stdout
        self.assertRegex(
            text, rf"(?s)60(.0)?%  /lib/6.so was not found.*{'06' * 20}.*Looked +{self.root}/lib/6.so\n"
        )

    def test_a_mismatch_gives_both_ids(self):
        other = build(self.root / "lib.so", "impostor")
        arguments = record(self.root / "data", self.library, "/lib.so"), "--sysroot", self.root
        self.assertRegex(
            unspool("doctor", *arguments).stdout, f"(?s){self.library.build_id}.*{other.build_id}"
        )
        binary = doctor(*arguments)["binaries"][0]
        self.assertEqual(
            [binary[key] for key in ("state", "build_id", "found_build_id")],
            ["mismatch", self.library.build_id, other.build_id],
        )

    def test_a_stripped_file_and_its_remedy(self):
        objcopy(self.library.path, self.root / "lib.so", "--strip-all")
        arguments = record(self.root / "data", self.library, "/lib.so"), "--sysroot", self.root
        self.assertRegex(
            unspool("doctor", *arguments).stdout, f"(?s)is stripped.*{self.library.build_id}.*--debug-dir"
        )
        mended = doctor(*arguments, "--debug-dir", put(self.library.path, self.scratch() / "any").parent)
        self.assertNotIn("stripped", [entry["problem"] for entry in mended["findings"]])

    def test_kernel_names_and_lost_samples(self):
        data = Recording()
        data.kernel(2**64 - 2**31, 0x1000)
        data.sample(0, chain=[KERNEL, 2**64 - 2**31])
        data.lost(3)
        report = self.examine(data)
        self.assertIn("--kallsyms", finding(report, "kernel-names")["remedies"][0])
        self.assertEqual((report["lost"], finding(report, "lost")["share"]), (3, 0.75))

    def test_the_link_register_and_the_kernels_limit(self):
        source = """
            int leaf(int x) { asm volatile("sampled: nop"); return x; }
            int again(int (*f)(int)) { int x = f(1); asm volatile("returned: nop" :: "r"(x)); return x; }
        """
        elf = build(self.root / "lib.so", "unused", "-fno-omit-frame-pointer", arch="arm64", source=source)
        data = Recording(Event(max_stack=8), arch="aarch64")
        elf.map(data, "/lib.so", build_id=elf.build_id)
        data.sample(PID, chain=[USER, BASE + elf.symbols["sampled"], *[BASE + elf.symbols["returned"]] * 7])
        report = self.examine(data, "--sysroot", self.root)
        self.assertIn("--user-regs=lr", finding(report, "no-link-register")["remedies"][0])
        self.assertIn("kernel.perf_event_max_stack=", finding(report, "kernel-limit")["remedies"][0])

    def test_code_of_another_architecture(self):
        library = build(self.root / "lib.so", "hidden", "-mx32")
        data = record(self.root / "data", library, "/lib.so")
        self.assertEqual(finding(doctor(data, "--sysroot", self.root), "architecture")["remedies"], [])
        self.assertIn("No remedy is known", unspool("doctor", data, "--sysroot", self.root).stdout)

    def test_a_forked_child_has_its_parents_runtime(self):
        data = Recording()
        data.comm(PID, "worker")
        data.mmap(PID, 0x1000, 0x1000, "/lib/libluajit-5.1.so.2")
        data.mmap(PID, BASE, 0x1000, "//anon")
        data.fork(PID + 1, PID)
        data.sample(PID + 1, BASE)
        self.assertEqual(finding(self.examine(data), "jit-names")["remedy_words"][0], "luajit")

    def test_no_samples(self):
        report = self.examine(Recording())
        self.assertEqual((report["samples"], report["findings"], report["binaries"]), (0, [], []))
        self.assertIn("Without samples", unspool("doctor", self.root / "data").stdout)

    def test_samples_counts_all_events_whatever_the_filter(self):
        data = Recording(Event("a"), Event("b", config=1))
        for event in data.events:
            data.sample(PID, BASE, event=event)
        report = self.examine(data, "--event", "a")
        self.assertEqual((report["samples"], report["stacks"]), (2, 1))

    def test_control_characters_stay_off_the_terminal(self):
        data = record(self.root / "data", self.library, "/\033[2J\udcff.so", hostname="\033]0;")
        self.assertNotRegex(unspool("doctor", data).stdout, "[\033\udcff]")
        self.assertEqual(doctor(data)["binaries"][0]["path"], "/\\x1b[2J\\xff.so")


if __name__ == "__main__":
    harness.main()
