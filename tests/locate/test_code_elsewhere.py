"""Code that is not mapped from an ELF file of its own: members of containers, and text that was copied."""
import io
import tarfile

from support.harness import TestCase, main, unspool
from support.perfdata import USER, Recording, snapshot_event
from support.scene import BASE, MACHINES, PAGE, PID, SOURCE, build, leaves

HUGE, MAP_PRIVATE, MAP_HUGETLB = 2 << 20, 2, 0x40000


class Case(TestCase):
    def assert_leaves(self, data, root, wanted):
        """Also from an archive, and after `inject`."""
        path = data.write(root / "perf.data")
        self.assertEqual(leaves("-i", path, "--sysroot", root), sorted(wanted))
        unspool("archive", "-i", path, "--sysroot", root, "-o", root / "all.tar.zst")
        self.assertEqual(leaves("-i", root / "all.tar.zst"), sorted(wanted))
        unspool("inject", "-i", path, "--sysroot", root, "-o", root / "injected.data")
        self.assertEqual(leaves("-i", root / "injected.data", "--sysroot", root), sorted(wanted))


def tar_of_aligned_members(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for number, member in enumerate(members):
            for name, content in ("pad", bytes(-(out.tell() + 1024) % PAGE)), ("lib", member):
                entry = tarfile.TarInfo(f"{name}{number}")
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def end_to_end(members):
    return b"".join(member + bytes(-len(member) % PAGE) for member in members)


class Containers(Case):
    def test_each_member_has_its_own_names(self):
        for arch, pack in (
            ("x86-64", tar_of_aligned_members),
            ("arm64", tar_of_aligned_members),
            ("x86-64", end_to_end),
        ):
            with self.subTest(arch=arch, pack=pack.__name__):
                root, names = self.scratch(), ["first", "second", "third"]
                members = {name: build(self.scratch() / "member.so", name, arch=arch) for name in names}
                container = pack([elf.path.read_bytes() for elf in members.values()])
                (root / "bundle").write_bytes(container)
                # The kernel knows only of an ELF file at the very start.
                identity = {"build_id": members["first"].build_id} if pack is end_to_end else {"inode": 5}
                data = Recording(arch=MACHINES[arch])
                for number, name in enumerate(["second", "first", "third"]):
                    elf, base = members[name], BASE + number * HUGE
                    offset = container.index(elf.path.read_bytes()) + elf.offset
                    data.mmap(PID, base + elf.start, elf.size, "/bundle", offset, **identity)
                    data.sample(PID, chain=[USER, base + elf.symbols[name]])
                self.assert_leaves(data, root, names)

    def test_one_file_that_is_mapped_in_pieces_stays_one_binary(self):
        root = self.scratch()
        elf = build(root / "lib.so")
        data = Recording()
        data.mmap(PID, BASE, elf.start + elf.size, "/lib.so", build_id=elf.build_id)
        data.sample(PID, chain=[USER, BASE + elf.symbols["hidden"]])
        elf.map(data, "/lib.so", build_id=elf.build_id)
        data.sample(PID, chain=[USER, BASE + elf.symbols["hidden"]])
        report = unspool(
            "report", "-g", "none", "-i", data.write(root / "perf.data"), "--sysroot", root
        ).stdout
        self.assertEqual(report.count("hidden"), 1, report)


class RemappedText(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # Text from below BASE + HUGE, where its functions are, to beyond BASE + 2 * HUGE.
        padding = f'asm(".text; .skip {HUGE}");'
        cls.large = build(
            cls.folder / "large", "hidden", "-fno-toplevel-reorder", source=padding + SOURCE + padding
        )
        cls.small = build(cls.folder / "small")

    def check(self, elf, is_program, mappings, is_named):
        root = self.scratch()
        (root / "text").write_bytes(elf.path.read_bytes())
        data = Recording()
        if not is_program:
            data.mmap(PID, PAGE, PAGE, "/program")
        elf.map(data, "/text", build_id=elf.build_id)
        for start, size, path, options in mappings:
            data.mmap(PID, BASE + start, size, path, **options)
        address = BASE + elf.symbols["hidden"]
        data.sample(PID, chain=[USER, address])
        self.assert_leaves(data, root, ["hidden" if is_named else f"[anon+{address:#x}]"])
        return data, root

    def test_each_kind_of_memory(self):
        for path, flags in [
            ("//anon", MAP_PRIVATE),
            ("/anon_hugepage (deleted)", MAP_HUGETLB),
            ("/memfd:text (deleted)", MAP_PRIVATE),
            ("/dev/hugepages/text", MAP_HUGETLB),
            ("/dev/shm/text (deleted)", MAP_PRIVATE),
        ]:
            with self.subTest(path):
                steps = [
                    (HUGE, HUGE, path, {"executable": executable, "flags": flags})
                    for executable in (False, True)
                ]
                self.check(self.large, False, steps, True)

    def test_a_program_may_round_its_text_outward(self):
        self.check(self.small, True, [(0, HUGE, "//anon", {})], True)
        self.check(self.small, True, [(self.small.start, self.small.size, "//anon", {})], True)

    def test_other_memory_takes_no_names(self):
        self.check(self.small, False, [(0, HUGE, "//anon", {})], False)
        self.check(self.small, False, [(self.small.start, self.small.size, "//anon", {})], False)
        self.check(self.large, True, [(HUGE, 16 * PAGE, "//anon", {})], False)
        self.check(self.large, True, [(HUGE, 8 * HUGE, "//anon", {})], False)

    def test_a_frame_that_the_rules_of_the_text_do_not_fit_loses_its_name(self):
        root = self.scratch()
        (root / "text").write_bytes(self.small.path.read_bytes())
        data = Recording(snapshot_event("x86_64"))
        self.small.map(data, "/text", build_id=self.small.build_id)
        data.mmap(PID, BASE, HUGE, "//anon")
        address = BASE + self.small.symbols["hidden"]
        data.sample(PID, address, chain=[], registers={7: 2 * BASE, 8: address}, stack=b"\1" * 64)
        self.assert_leaves(data, root, [f"[anon+{address:#x}]"])

    def test_a_perf_map_has_the_first_say(self):
        data, root = self.check(self.large, True, [(HUGE, HUGE, "//anon", {})], True)
        (root / f"perf-{PID}.map").write_text(f"{BASE + self.large.symbols['hidden']:x} 10 generated\n")
        self.assert_leaves(data, root, ["generated"])


if __name__ == "__main__":
    main()
