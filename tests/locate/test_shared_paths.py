"""One path that stands for several files."""
from support.harness import TestCase, main, parse_folded, unspool
from support.perfdata import Recording
from support.scene import BASE, PID, build, doctor, put

PATH = "/app/server"
SOURCE = 'void NAME(void) { asm(".rept %d; %s; .endr"); }'
DISK, OTHER_DISK = (254, 0), (254, 1)
UNNAMED = "?"


class SharedPaths(TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        bodies = {
            "wide": (100, "addq $0x5050505, %rax"),  # six bytes each
            "twin": (100, "addq $0x5050505, %rax"),
            "narrow": (120, "addl $0x5050505, %eax"),  # five
            "large": (1000, "addq $0x5050505, %rax"),
        }
        cls.files = {
            name: build(cls.folder / name, name, source=SOURCE % body) for name, body in bodies.items()
        }

    def record(self, *processes, table=None, repeats=1):
        """Each process is the name of a file, and the identity of its mapping."""
        data = Recording()
        for index, (name, identity) in enumerate(processes):
            file = self.files[name]
            data.comm(PID + index, str(index))
            file.map(data, PATH, pid=PID + index, **identity)
            for step in [*range(20, 40)] * repeats:
                data.sample(PID + index, BASE + file.symbols[name] + step * (5 if name == "narrow" else 6))
        if table:
            data.build_id(PATH, self.files[table].build_id)
        return data.write(self.scratch() / "perf.data")

    def arguments(self, data, kept):
        root = self.scratch()
        put(self.files[kept].path, f"{root}{PATH}")
        return data, "--sysroot", root

    def names(self, *arguments):
        stacks = parse_folded(unspool("folded", *arguments).stdout)
        found = {(stack[0], UNNAMED if stack[-1].startswith("[") else stack[-1]) for stack in stacks}
        return [name for _, name in sorted(found)]

    def test_a_copy_serves_only_the_mapping_that_it_alone_fits(self):
        for other in "narrow", "large":
            data = self.record(("wide", {"inode": 5}), (other, {"inode": 6}))
            self.assertEqual(self.names(*self.arguments(data, "wide")), ["wide", UNNAMED])
        data = self.record(("large", {"inode": 5}), ("wide", {"inode": 6}))
        arguments = self.arguments(data, "wide")
        self.assertEqual(self.names(*arguments), [UNNAMED, "wide"])
        unspool("archive", *arguments, "-o", self.folder / "all.tar.zst")
        self.assertEqual(self.names(self.folder / "all.tar.zst"), [UNNAMED, "wide"])

    def test_a_copy_that_fits_both_serves_neither(self):
        first = {"inode": 5, "device": DISK, "generation": 1}
        for change in {"inode": 6}, {"device": OTHER_DISK}, {"generation": 2}:
            arguments = self.arguments(self.record(("wide", first), ("twin", {**first, **change})), "twin")
            self.assertEqual(self.names(*arguments), [UNNAMED, UNNAMED])
            self.assertNotIn("twin+", unspool("script", *arguments).stdout)
        self.assertIn("--buildid-mmap", str(doctor(*arguments)))
        cured = self.record(*((name, {"build_id": self.files[name].build_id}) for name in ("wide", "twin")))
        self.assertEqual(self.names(*self.arguments(cured, "twin")), [UNNAMED, "twin"])

    def test_the_two_halves_of_a_long_recording_are_compared(self):
        first, second = ("wide", {"inode": 5}), ("twin", {"inode": 6})
        for processes in (first, first, second), (first, second, first), (first, first, first, second):
            data = self.record(*processes, repeats=500)
            self.assertGreater(data.stat().st_size, 2**20)
            for jobs in "-j1", "-j2":
                self.assertEqual(set(self.names(*self.arguments(data, "twin"), jobs)), {UNNAMED})

    def test_one_file_may_show_several_devices(self):
        first = {"inode": 5, "device": (0, 40), "generation": 1}
        for change in {"device": (0, 41)}, {"device": DISK}, {"inode": 5 + 2**62}, {"generation": 0}:
            data = self.record(("wide", first), ("wide", {**first, **change}))
            self.assertEqual(self.names(*self.arguments(data, "wide")), ["wide", "wide"])
        data = self.record(("wide", first), ("narrow", {**first, "device": (0, 41)}))
        self.assertEqual(self.names(*self.arguments(data, "wide")), ["wide", UNNAMED])

    def test_the_one_build_id_of_a_path_serves_the_mappings_that_it_fits(self):
        names = "wide", "narrow", "wide", "large"
        data = self.record(*((name, {"inode": 5 + i}) for i, name in enumerate(names)), table="wide")
        self.assertEqual(self.names(*self.arguments(data, "wide")), ["wide", UNNAMED, "wide", UNNAMED])


if __name__ == "__main__":
    main()
