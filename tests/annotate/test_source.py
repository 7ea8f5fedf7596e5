"""Finding source, telling whether it is what was compiled, and reading it however it was saved."""
import os
import shutil

from annotating import Case
from support import harness
from support.debuginfod import serving
from support.harness import need, unspool
from support.objdump import disassemble, record_at
from support.scene import put

HOT = "    return sink / x;"


class Source(Case):
    def record(self, compiler="gcc", change=None):
        self.source = self.copy_source()
        self.file = self.source / "work.c"
        self.text = self.file.read_text()
        if change:
            self.file.write_bytes(change(self.text))
        self.elf = self.build(compiler, "-gdwarf-5", source=self.source)
        stacks = [([address], 1) for address, _ in disassemble(self.elf.path)["slow"]]
        self.data = record_at(self.source.parent / "perf.data", self.elf, stacks)

    def found(self, *arguments, **options):
        """The file's state, and its hottest line."""
        (file,) = self.annotate(self.data, "--no-instructions", *arguments, **options)["files"]
        return file["state"], max(file["lines"], key=lambda line: line["self"])["text"]

    def test_moved_source(self):
        self.record()
        self.assertEqual(self.found(), ("unverified", HOT))
        moved = shutil.move(self.source, self.scratch() / "with space")
        self.assertEqual(self.found(), ("missing", None))
        self.assertIn(f"cannot find {self.file}; --source-map", self.warnings[0])
        root = self.scratch()
        put(moved / "work.c", f"{root}{self.file}")
        for options in (
            ["--source-map", f"{self.source}={moved}"],
            ["--source-map", f"{self.source}/={moved}/"],
            ["--source-dir", moved],
            ["--sysroot", root],
        ):
            self.assertEqual(self.found(*options), ("unverified", HOT), options)
        self.assertEqual(self.found("--source-map", f"{str(self.source)[:-1]}={moved}")[0], "missing")

    def test_debuginfod(self):
        need("debuginfod")
        self.record()
        served = self.scratch()
        put(self.file, f"{served}/buildid/{self.elf.build_id}/source{self.file}")
        shutil.rmtree(self.source)
        with serving(served) as environment:
            self.assertEqual(self.found(env=environment), ("unverified", HOT))

    def test_a_checksum_tells_of_any_change(self):
        self.record("clang")
        self.assertEqual(self.found(), ("verified", HOT))
        good = put(self.file, self.scratch() / "work.c")
        self.file.write_text(self.text.replace("sink / x", "sink % x"))
        self.assertEqual(self.found()[0], "differs")
        self.assertIn("work.c does not match the binary", unspool("annotate", "-q", "-i", self.data).stdout)
        self.assertEqual(
            self.found("--source-dir", self.source, "--source-dir", good.parent), ("verified", HOT)
        )

    def test_without_a_checksum_moved_lines_and_times_do(self):
        self.record()
        for changed in "int added;\n" + self.text, self.text.replace("\n\n", "\n", 1), self.text[:40]:
            self.file.write_text(changed)
            self.assertEqual(self.found("--source-dir", self.source)[0], "differs", changed)
            self.assertIn("does not match the binary", self.warnings[0])
        self.file.write_text(self.text.replace("sink / x", "sink % x"))
        later = self.elf.path.stat().st_mtime + 60
        os.utime(self.file, (later, later))
        for options in [], ["--source-dir", self.source]:
            self.assertEqual(self.found(*options)[0], "newer", options)
            self.assertIn("changed after the binary was built", self.warnings[0])

    def test_a_checkout_that_changed_line_ends_still_matches(self):
        self.record("clang")
        crlf = self.text.replace("\n", "\r\n")
        for data in crlf.encode(), crlf.encode("utf-8-sig"), crlf.encode("utf-16"):
            self.file.write_bytes(data)
            self.assertEqual(self.found(), ("verified", HOT))

    def test_source_as_it_was_saved(self):
        def with_comment(comment, encoding):
            return lambda text: text.replace(HOT, f"{HOT} /* {comment} */").encode(encoding)

        cases = [
            (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), HOT),
            (lambda text: text.replace("\n", "\r").encode(), HOT),
            (lambda text: text.replace("    ", "\t").encode(), "    " + HOT),
            (with_comment("größer", "utf-8"), f"{HOT} /* größer */"),
            (with_comment("größer", "latin-1"), rf"{HOT} /* gr\xf6\xdfer */"),
            (with_comment("\x1b[2J", "ascii"), rf"{HOT} /* \x1b[2J */"),
        ]
        for change, expected in cases:
            self.record(change=change)
            self.assertEqual(self.found(), ("unverified", expected))


if __name__ == "__main__":
    harness.main()
