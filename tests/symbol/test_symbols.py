"""Names from symbol tables."""
import lzma
import random

from naming import function_names, functions, symbolize
from support.harness import TRIPLES, TestCase, compiler, main, need, parse_folded, run, unspool
from support.perfdata import Event, Recording
from support.scene import Elf, objcopy


def function(name, size, body="", binding="globl", kind="function"):
    head = f".{binding} {name}\n.type {name}, %{kind}\n"
    return f"{head}{name}:\n{body}\n.space {size}\n.size {name}, . - {name}\n"


class Symbols(TestCase):
    def assemble(self, text, *flags, arch="x86-64"):
        """A library, and the address at which `text` starts."""
        library = self.scratch() / "library.so"
        options = "-shared", "-nostdlib", "-Wl,--build-id", "-Wl,-Ttext=0x10000", *flags
        run(*compiler(arch), *options, "-xassembler", "-", "-o", library, input=".text\n" + text)
        return library, 0x10000

    def assert_runs(self, library, start, runs, *options):
        """`runs` gives the name of each stretch of bytes from `start`, and its length."""
        wanted = [name for name, size in runs for _ in range(size)]
        self.assertEqual(function_names(library, range(start, start + len(wanted)), *options), wanted)
        sampled = self.sample(library, range(start, start + len(wanted)), *options)
        self.assertEqual(["??" if name.startswith("[") else name for name in sampled], wanted)

    def sample(self, library, addresses, *options):
        """Their names in a recording, where an address may get its name from an earlier neighbour."""
        elf, recording, data = Elf(library), Recording(Event()), self.scratch() / "data"
        recording.mmap(1, elf.start, elf.size, str(library), offset=elf.offset, build_id=elf.build_id)
        for address in random.Random(1).sample(addresses, len(addresses)):
            recording.comm(1, str(address))
            recording.sample(1, ip=address, chain=[])
        recording.write(data)
        stacks = parse_folded(unspool("folded", "-i", data, *options).stdout)
        names = {stack[0]: stack[-1] for stack in stacks}
        return [names[str(address)] for address in addresses]

    def test_code_without_a_name_goes_by_the_start_of_its_table_entry(self):
        sizes = 3, 300, 1, 5000, 7
        described = "".join(f".cfi_startproc\n.space {size}\n.cfi_endproc\n" for size in sizes)
        library, start = self.assemble(described + function("last", 4), "-s")
        starts = [start + sum(sizes[:i]) for i in range(len(sizes))]
        wanted = [f"[library.so+{at:#x}]" for at, size in zip(starts, sizes) for _ in range(size)] + [
            "last"
        ] * 4
        self.assertEqual(self.sample(library, range(start, start + len(wanted))), wanted)

    def test_a_shorter_alias_names_only_its_own_part(self):
        text = ".globl short\n.type short, %function\nshort:\n.size short, 4\n" + function("the_longer", 12)
        self.assert_runs(*self.assemble(text), [("short", 4), ("the_longer", 8)])

    def test_a_gap_gets_no_neighbours_name(self):
        library, start = self.assemble(
            function("first", 8) + ".space 8\n" + function("second", 8) + ".space 4\n"
        )
        self.assert_runs(library, start, [("first", 8), ("??", 8), ("second", 8), ("??", 4)])

    def test_the_innermost_symbol_wins_and_the_outer_resumes(self):
        library, start = self.assemble(function("outer", 4, ".space 4\n" + function("inner", 4)))
        self.assert_runs(library, start, [("outer", 4), ("inner", 4), ("outer", 4)])

    def test_a_label_reaches_to_the_next_symbol_but_not_out_of_a_function(self):
        text = "plain: .space 8\n" + function("sized", 4, ".space 4\nloop:") + ".space 4\nlast: .space 4\n"
        library, start = self.assemble(text)
        self.assert_runs(library, start, [("plain", 8), ("sized", 8), ("??", 4), ("last", 4), ("??", 1)])

    def test_an_exported_label_does_not_cover_the_stripped_function_after_it(self):
        described = ".cfi_startproc\n.space 8\n.cfi_endproc\n"
        library, start = self.assemble(f".globl exported\nexported:\n{described}hidden:\n{described}", "-s")
        self.assert_runs(library, start, [("exported", 8), ("??", 8)])

    def test_a_label_ends_with_the_code_that_it_leads_to(self):
        keys = "head", "work", "ret", "jump", "branch", "call", "switch"
        spellings = {
            "x86-64": ("", "inc %eax", "ret", "jmp", "jz", "call", "jmp *%rax"),
            "arm64": ("", "add x0, x0, 1", "ret", "b", "b.eq", "bl", "br x1"),
            "arm": (".arm", "add r0, #1", "bx lr", "b", "beq", "bl", "bx r1"),
            "thumb": (".syntax unified; .thumb", "add r0, #1", "bx lr", "b", "beq", "bl", "bx r1"),
        }
        # Each is followed by a function without a symbol, at 9.
        bodies = {
            "returns": "{work}; {ret}",
            "returns_early": "{branch} 1f; {ret}; .p2align 4; 1: {work}; {branch} 1b; {ret}",
            "enters_its_loop_at_the_end": "{jump} 2f; 1: {work}; 2: {work}; {branch} 1b; {ret}",
            "calls": "{call} 9f; {work}; {ret}",
            "ends_in_a_tail_call": "{work}; {jump} 9f",
            "ends_in_a_call": "{work}; {call} returns",
            "has_cases": "{branch} 1f; {switch}; {work}; {ret}; 1: {work}; {ret}; {work}; {jump} 1b",
        }
        text = "{head}\n"
        for name, body in bodies.items():
            text += f".p2align 4; .type {name}, %function; {name}: 0: {body}; 8: .p2align 4\n"
            text += "9: {work}; {branch} 9b; {ret}; 7: {call} 9b; {ret}\n"
            text += ".pushsection .sizes; .byte 8b - 0b, 9b - 0b, 7b - 0b; .popsection\n"
        for isa, words in spellings.items():
            library, _ = self.assemble(
                text.format(**dict(zip(keys, words))), arch=isa.replace("thumb", "arm")
            )
            objcopy(library, self.scratch() / "copy", f"--dump-section=.sizes={library}.sizes")
            sizes, starts = library.with_suffix(".so.sizes").read_bytes(), Elf(library).symbols
            for index, name in enumerate(bodies):
                with self.subTest(isa=isa, name=name):
                    size, other_start, other_end = sizes[3 * index : 3 * index + 3]
                    start = starts[name] & ~1
                    self.assert_runs(library, start, [(name, size)])
                    self.assert_runs(library, start + other_start, [("??", other_end - other_start)])

    def test_the_alias_that_programmers_know_is_chosen(self):
        for aliases, best in [
            ({"__libc_read": "globl", "read": "weak", "a": "local"}, "read"),
            ({"cfree": "globl", "free": "globl", "f": "weak"}, "free"),
            ({"__b": "globl", "_long": "globl"}, "_long"),
        ]:
            text = ".space 4"
            for name, binding in aliases.items():
                text = function(name, 0, text, binding)
            library, start = self.assemble(text)
            self.assert_runs(library, start, [(best, 4)])

    def test_versions_are_dropped(self):
        script = self.scratch() / "versions"
        script.write_text("V1 { global: wait; local: *; };")
        text = function("__wait_1", 4) + ".symver __wait_1, wait@@V1\n"
        library, start = self.assemble(text, f"-Wl,--version-script={script}")
        self.assert_runs(library, start, [("wait", 4)])

    def test_a_resolver_has_its_own_name_before_that_of_its_indirect_function(self):
        text = function("copy", 0, function("choose_copy", 4, binding="local"), kind="gnu_indirect_function")
        library, start = self.assemble(text)
        self.assert_runs(library, start, [("choose_copy", 4)])
        run("strip", library)
        self.assert_runs(library, start, [("copy", 4)])

    def test_thumb_bit_and_mapping_symbols(self):
        text = (
            ".thumb\n.thumb_func\n"
            + function("thumb", 0, "nop\nnop\n.word 1")
            + ".arm\nnop\nlabel: nop\n.word 2\nnop\n"
        )
        library, start = self.assemble(text, arch="arm")
        self.assert_runs(library, start, [("thumb", 8), ("??", 4), ("label", 12)])
        self.assertEqual([place.offset for place in symbolize(library, [start, start + 2])], [0, 2])

    def stripped_pair(self):
        library, start = self.assemble(function("exported", 4) + function("hidden", 4, binding="local"))
        debug_file = self.scratch() / "library.debug"
        run("objcopy", "--only-keep-debug", library, debug_file)
        run("strip", library)
        self.assert_runs(library, start, [("exported", 4), ("??", 4)])
        return library, start, debug_file

    def test_debug_file(self):
        library, start, debug_file = self.stripped_pair()
        self.assert_runs(library, start, [("exported", 4), ("hidden", 4)], "--debug-dir", debug_file.parent)

    def test_mini_debug_info(self):
        library, start, debug_file = self.stripped_pair()
        run("objcopy", "--strip-symbol=exported", debug_file)
        debug_file.write_bytes(lzma.compress(debug_file.read_bytes()))
        run("objcopy", f"--add-section=.gnu_debugdata={debug_file}", library)
        self.assert_runs(library, start, [("exported", 4), ("hidden", 4)])

    def test_all_of_libstdcxx_is_named_as_binutils_does(self):
        need("c++filt")
        for arch in TRIPLES:
            with self.subTest(arch):
                library = run(*compiler(arch, cxx=True), "-print-file-name=libstdc++.so").stdout.strip()
                symbols = functions(library)
                demangled = run("c++filt", "-p", "-i", input="\n".join(name for name, _, _ in symbols)).stdout
                aliases = {}
                for (_, start, size), name in zip(symbols, demangled.split("\n")):
                    aliases.setdefault(start + size - 1, set()).add(name)
                self.assertGreater(len(aliases), 1000)
                found = function_names(library, aliases, "--no-inline")
                self.assertEqual(
                    [pair for pair in zip(found, aliases.values()) if pair[0] not in pair[1]], []
                )


if __name__ == "__main__":
    main()
