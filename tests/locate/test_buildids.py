"""`buildids` lists every binary that a frame touches, and reads no symbol."""
import re

from support import harness
from support.harness import run, unspool
from support.perfdata import REGS_USER, USER, USUAL, Event, Recording
from support.scene import BASE, CALLER, LEAF, LINK_REGISTER, PID, build, record


class BuildIds(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        """`outer` calls `middle`, which calls a leaf. The kernel's walk skips `middle`."""
        super().setUpClass()
        cls.libraries = {
            name: build(
                cls.folder / f"{name}.so",
                f'"{name}"',
                arch="arm64",
                source=LEAF if name == "leaf" else CALLER,
            )
            for name in ("idle", "leaf", "middle", "outer")
        }
        data = Recording(Event(fields=USUAL | REGS_USER, register_mask=1 << LINK_REGISTER), arch="aarch64")
        at = {}
        for index, (name, elf) in enumerate(cls.libraries.items()):
            base = BASE + index * 2**20
            elf.map(data, f"/{name}.so", base, build_id=elf.build_id)
            at[name] = base + elf.symbols["sampled" if name == "leaf" else "returned"]
        data.sample(PID, chain=[USER, at["leaf"], at["outer"]], registers={LINK_REGISTER: at["middle"]})
        cls.data = data.write(cls.folder / "perf.data")
        cls.expected = "".join(
            f"{cls.libraries[name].build_id} /{name}.so\n" for name in ("leaf", "middle", "outer")
        )

    def test_a_library_that_is_only_a_leafs_caller(self):
        self.assertEqual(unspool("buildids", self.data, "--sysroot", self.folder).stdout, self.expected)

    def test_symbols_are_not_needed(self):
        root = self.scratch()
        for elf in self.libraries.values():
            content = bytearray(elf.path.read_bytes())
            sections = run("readelf", "-WS", elf.path).stdout
            for offset, size in re.findall(
                r" \.(?:symtab|strtab|dynsym|dynstr) +\w+ +\w+ (\w+) (\w+)", sections
            ):
                content[int(offset, 16) : int(offset, 16) + int(size, 16)] = b"\xff" * int(size, 16)
            (root / elf.path.name).write_bytes(content)
        self.assertEqual(unspool("buildids", self.data, "--sysroot", root).stdout, self.expected)

    def test_without_a_recorded_id(self):
        leaf = self.libraries["leaf"]
        data = record(self.scratch() / "data", leaf, "/leaf.so", "leaf", "arm64", build_id=None)
        self.assertEqual(unspool("buildids", data).stdout, "- /leaf.so\n")
        done = unspool("buildids", data, "--sysroot", self.folder)
        self.assertEqual(done.stdout, f"{leaf.build_id} /leaf.so\n")
        self.assertIn("unverified", done.stderr)

    def test_a_path_stays_on_one_line(self):
        leaf = self.libraries["leaf"]
        data = record(self.scratch() / "data", leaf, "/a\nb\033", "leaf", "arm64")
        self.assertEqual(unspool("buildids", data).stdout, f"{leaf.build_id} /a\\x0ab\\x1b\n")


if __name__ == "__main__":
    harness.main()
