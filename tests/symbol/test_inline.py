"""Inline chains and lines, against llvm-symbolizer, in each form that DWARF comes in."""
import os
import shutil

from naming import PROGRAMS, differences, function_names, functions, pick_addresses, symbolize
from support.harness import TestCase, compiler, main, need, run

SOURCES = [PROGRAMS / "shapes.cc", PROGRAMS / "totals.cc"]


class InlineCase(TestCase):
    def build(self, *flags, family="gcc", arch="x86-64"):
        folder = self.scratch()
        command = *compiler(arch, family), "-O2", "-g", "-fno-exceptions", "-Wl,--build-id", *flags
        run(*command, "-c", *SOURCES, cwd=folder)
        run(*command, "shapes.o", "totals.o", "-o", "program", cwd=folder)
        return folder / "program"

    def addresses(self, binary):
        ours = (symbol for symbol in functions(binary) if "main" in symbol.name or "total" in symbol.name)
        return [address for _, start, size in ours for address in range(start, start + size)]

    def assert_agrees(self, binary, *options, reference=None):
        addresses = self.addresses(reference or binary)
        self.assertFalse(differences(binary, addresses, *options, reference=reference)[:3])
        self.assertGreaterEqual(max(len(place.frames) for place in symbolize(binary, addresses, *options)), 5)


class Forms(InlineCase):
    def test_each_version_of_each_compiler(self):
        for family in "gcc", "clang":
            for version in 2, 3, 4, 5:
                with self.subTest(family=family, version=version):
                    self.assert_agrees(self.build(f"-gdwarf-{version}", family=family))

    def test_64_bit_offsets(self):
        self.assert_agrees(self.build("-gdwarf64", family="clang"))

    def test_arm(self):
        for arch in "arm64", "arm":
            with self.subTest(arch):
                self.assert_agrees(self.build(arch=arch))

    def test_cold_parts(self):
        binary = self.build()
        self.assertIn("main.cold", [symbol.name for symbol in functions(binary)])
        self.assert_agrees(binary)

    def test_link_time_optimisation(self):
        self.assert_agrees(self.build("-flto"))
        need("ld.lld")
        self.assert_agrees(self.build("-flto", "-fuse-ld=lld", family="clang"))

    def test_units_with_and_without_an_address_table(self):
        folder = self.build().parent
        run(*compiler("x86-64", "clang"), "-O2", "-g", "-c", SOURCES[0], cwd=folder)
        run(*compiler("x86-64"), "shapes.o", "totals.o", "-o", "mixed", cwd=folder)
        self.assert_agrees(folder / "mixed")

    def test_discarded_code_claims_no_address(self):
        whole = self.build("-ffunction-sections")
        pruned = self.build("-ffunction-sections", "-Wl,--gc-sections")
        unused = next(symbol for symbol in functions(whole) if "unused" in symbol.name)
        self.assertGreater(unused.size, max(self.addresses(pruned)))
        self.assertEqual(symbolize(pruned, self.addresses(pruned)), symbolize(whole, self.addresses(whole)))

    def test_compressed_sections(self):
        plain = self.build()
        for method in "zlib", "zlib-gnu", "zstd":
            with self.subTest(method):
                packed = plain.with_name(method)
                if run(
                    "objcopy", f"--compress-debug-sections={method}", plain, packed, check=False
                ).returncode:
                    self.skipTest(f"objcopy cannot compress with {method}")
                self.assertLess(packed.stat().st_size, plain.stat().st_size)
                self.assert_agrees(packed, reference=plain)

    def test_separate_debug_file(self):
        binary, debug_dir = self.build(), self.scratch()
        run("objcopy", "--only-keep-debug", binary, debug_dir / "any-name")
        run("strip", binary, "-o", binary.with_name("stripped"))
        self.assert_agrees(binary.with_name("stripped"), "--debug-dir", debug_dir, reference=binary)

    def test_rust(self):
        need("rustc")
        binary = self.scratch() / "program"
        run("rustc", "-O", "-g", PROGRAMS / "collections.rs", "-o", binary)
        self.assertFalse(differences(binary, pick_addresses(binary, 1000))[:3])
        start = next(symbol.start for symbol in functions(binary) if "checksum" in symbol.name)
        self.assertEqual(function_names(binary, [start]), ["<[u8; 64] as collections::Checksum>::checksum"])


class Names(InlineCase):
    def deepest_chain(self, binary, *options):
        places = symbolize(binary, self.addresses(binary), *options)
        return [frame.function for frame in max((place.frames for place in places), key=len)]

    def test_inlined_functions_are_qualified(self):
        for family in "gcc", "clang":
            with self.subTest(family):
                area, twice, closure, scaled, _ = self.deepest_chain(self.build(family=family))
                self.assertEqual(area, "geometry::Box<int>::area")
                self.assertEqual(twice, "outer::(anonymous namespace)::Hidden::twice")
                self.assertRegex(closure, r"^outer::scaled.*::(\{lambda.*\}|\$_0)::operator\(\)$")
                self.assertEqual(scaled, "outer::scaled")

    def test_without_inline_frames_the_line_is_the_innermost(self):
        binary = self.build()
        addresses = self.addresses(binary)
        for full, flat in zip(symbolize(binary, addresses), symbolize(binary, addresses, "--no-inline")):
            self.assertEqual(flat.frames, [full.frames[0]._replace(function=full.frames[-1].function)])

    def test_dwarf_names_functions_that_have_no_symbol(self):
        binary = self.build()
        symbol = next(symbol for symbol in functions(binary) if symbol.name == "_Z6totalsi")
        run("objcopy", "--strip-symbol", symbol.name, binary)
        (place,) = symbolize(binary, [symbol.start + 3], "--no-inline")
        self.assertEqual((place.frames[0].function, place.offset), ("totals", 3))


class OtherFiles(InlineCase):
    def in_sysroot(self, binary):
        """Moves its whole folder to the same path under a new sysroot."""
        root = self.scratch()
        shutil.move(binary.parent, root / binary.parent.relative_to("/"))
        return root

    def test_split_units_and_packages(self):
        need("llvm-dwp")
        for family, version, flags in [
            ("gcc", 4, []),
            ("gcc", 5, []),
            ("gcc", 5, ["-fno-reorder-functions", "-fno-reorder-blocks-and-partition", "-fno-weak"]),
            ("clang", 4, []),
            ("clang", 5, []),
        ]:
            with self.subTest(family=family, version=version, flags=flags):
                whole = self.build(f"-gdwarf-{version}", *flags, family=family)
                split = self.build(f"-gdwarf-{version}", *flags, "-gsplit-dwarf", family=family)
                self.assert_agrees(split, reference=whole)
                parts = list(split.parent.glob("*.dwo"))
                run("llvm-dwp", *parts, "-o", f"{split}.dwp")
                for part in parts:
                    part.unlink()
                self.assert_agrees(split, reference=whole)

    def test_split_units_under_a_sysroot(self):
        whole, split = self.build(), self.build("-gsplit-dwarf")
        self.assert_agrees(split, "--sysroot", self.in_sysroot(split), reference=whole)

    def test_a_split_unit_that_is_stale_or_a_fifo_is_reported(self):
        split, other = self.build("-gsplit-dwarf"), self.build("-gsplit-dwarf", "-O1")
        shutil.copy(other.with_name("shapes.dwo"), split.parent)
        split.with_name("totals.dwo").unlink()
        os.mkfifo(split.with_name("totals.dwo"))
        warnings = []
        places = symbolize(split, self.addresses(split), warnings=warnings)
        self.assertEqual({len(place.frames) for place in places}, {1})
        self.assertTrue(all(place.frames[0].line for place in places))
        self.assertRegex("".join(warnings), r"no \w+\.dwo or program\.dwp of this build was found")

    def share(self, *options):
        """A binary, the copy of it that dwz rewrote, and the dwz file."""
        need("dwz")
        binary = self.build()
        first, second, shared = (self.scratch() / name for name in ("first", "second", "shared.debug"))
        shutil.copy(binary, first)
        shutil.copy(binary, second)
        run("dwz", *options, "-m", shared, first, second)
        return binary, first, shared

    def test_dwz(self):
        for options in [], ["--dwarf-5"]:
            with self.subTest(options):
                binary, rewritten, _ = self.share(*options)
                addresses = self.addresses(binary)
                self.assertEqual(symbolize(rewritten, addresses), symbolize(binary, addresses))

    def test_dwz_file_under_a_sysroot_or_by_its_build_id(self):
        binary, rewritten, shared = self.share()
        root = self.in_sysroot(shared)
        self.assert_agrees(rewritten, "--debug-dir", root, reference=binary)
        shutil.copytree(rewritten.parent, root / rewritten.parent.relative_to("/"))
        self.assert_agrees(rewritten, "--sysroot", root, reference=binary)

    def test_a_dwz_file_that_is_a_fifo_is_reported(self):
        binary, rewritten, shared = self.share()
        shared.unlink()
        os.mkfifo(shared)
        addresses, warnings = self.addresses(binary), []
        places = symbolize(rewritten, addresses, warnings=warnings)
        self.assertEqual([place.frames[-1].function for place in places], function_names(binary, addresses))
        self.assertIn(f"its dwz file {shared} was not found", "".join(warnings))


if __name__ == "__main__":
    main()
