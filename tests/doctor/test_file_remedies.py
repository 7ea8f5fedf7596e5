"""The remedies for files that are missing, wrong or stripped."""
import re
from pathlib import Path

from doctor.remedies import FRAME_POINTERS, RecordedCase, RemedyCase, follows
from support import harness
from support.debuginfod import serving
from support.harness import compiler, run
from support.perfdata import KERNEL, Recording
from support.scene import Elf, doctor, objcopy, put

LACKING = "binary-missing binary-mismatch"


class Programs(RecordedCase):
    def lose_program(self):
        """A recording of a program that is gone by now, or has been rebuilt."""
        program = put(self.build(), self.here / "app")
        data = self.record([program, "plain"])
        program.unlink()
        if self.problem == "binary-mismatch":
            put(self.build(FRAME_POINTERS), program)
        return data

    @follows(LACKING, "sysroot")
    def test_a_sysroot(self):
        data = self.lose_program()
        remedy, root = self.consult(data), self.scratch()
        put(self.build(), remedy.part(r"to (DIR\S+)").replace("DIR", str(root), 1))
        self.assert_cured(data, *remedy.options_with(root))

    @follows(LACKING, "copy-file")
    def test_a_file_in_the_sysroot(self):
        data, root = self.lose_program(), self.scratch()
        if self.problem == "binary-mismatch":
            put(self.here / "app", f"{root}{self.here}/app")
        arguments = data, "--sysroot", root
        put(self.build(), self.consult(*arguments).part(r"to (/\S+)"))
        self.assert_cured(*arguments)

    @follows(LACKING, "debug-dir")
    def test_a_file_under_another_name(self):
        data, copy = self.lose_program(), put(self.build(), self.scratch() / "any")
        self.assert_cured(data, *self.consult(data).options_with(copy.parent))

    @follows("binary-mismatch", "vouch")
    def test_a_copy_in_place_of_the_file(self):
        program = put(self.build("-Wl,--build-id=none"), self.here / "app")
        data = self.perf([program, "plain"], "--call-graph", "dwarf")
        put(program, self.here / "copy").rename(program)
        self.assert_cured(data, *self.consult(data).options)

    @follows("binary-mismatch", "buildid-mmap")
    def test_two_programs_under_one_path(self):
        """They differ in their build-ids alone."""
        files = [self.build("-static", f"-Wl,--build-id=0x{digit * 40}") for digit in "12"]
        command = ["sh", "-c", "for file; do ln -f $file app; ./app plain; done", "sh", *files]
        options, root = ("-B", "--call-graph", "dwarf"), self.scratch()
        put(files[0], f"{root}{self.here}/app")
        put(files[1], root / "other")
        remedy = self.consult(self.perf(command, *options), "--sysroot", root, share=0.2)
        self.assertIn("unspool record", remedy)
        for data in self.record(command), self.perf(command, *options, *remedy.options):
            self.assert_cured(data, "--sysroot", root, "--debug-dir", root / "other")

    def record_stripped(self, *flags):
        full = put(self.build(*flags), self.scratch() / "full")
        return full, self.record([objcopy(full, self.here / "app", "--strip-all"), "plain"])

    def consult_on_app(self, *arguments):
        return self.consult(*arguments, about=self.here / "app")

    @follows("stripped", "debug-file")
    def test_an_unstripped_build(self):
        for flags in (), ("-Wl,--build-id=none",):
            full, data = self.record_stripped(*flags)
            self.assert_cured(data, *self.consult_on_app(data).options_with(full.parent))

    @follows("stripped", "debug-package")
    def test_a_debug_package(self):
        full, data = self.record_stripped()
        root, build_id = self.scratch(), Elf(full).build_id
        self.assertIn("in the sysroot", self.consult_on_app(data, "--sysroot", root))
        objcopy(
            full, root / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug", "--only-keep-debug"
        )
        self.assert_cured(data, "--sysroot", root)

    @follows("stripped", "debuginfod")
    def test_a_server(self):
        full, data = self.record_stripped()
        self.assertEqual(self.consult_on_app(data).part(r"Set (\w+)"), "DEBUGINFOD_URLS")
        served = self.scratch()
        put(full, served / f"buildid/{Elf(full).build_id}/debuginfo")
        with serving(served) as environment:
            self.assert_cured(data, env=environment)

    @follows("stripped", "keep-symbols")
    def test_symbols_that_the_linker_dropped(self):
        def arguments(*flags):
            full, data = self.record_stripped(*flags)
            return data, "--debug-dir", objcopy(full, self.scratch() / "debug", "--only-keep-debug").parent

        self.assertIn("-x", self.consult_on_app(*arguments("-Wl,-x")).options)
        self.assert_cured(*arguments())

    def as_from_another_kernel(self, data):
        """Give the vDSO another build-id than this machine's, wherever the recording holds it."""
        (ours,) = [entry["build_id"] for entry in doctor(data)["binaries"] if entry["path"] == "[vdso]"]
        theirs = "7e" * (len(ours) // 2)
        for path in data, *self.here.glob(f"**/{ours}/vdso"):
            content = path.read_bytes().replace(bytes.fromhex(ours), bytes.fromhex(theirs))
            path.unlink()
            if path != data:
                path = self.here / f"cache/.build-id/{theirs[:2]}/{theirs[2:]}/vdso"
                path.parent.mkdir(parents=True)
            path.write_bytes(content)
        return data

    @follows(LACKING, "buildid-dir record-vdso")
    def test_the_vdso(self):
        data, cache = self.here / "perf.data", self.here / "cache"
        options = "-e", "cpu-clock:u", "--call-graph", "dwarf", "-o", data
        run("perf", "--buildid-dir", cache, "record", *options, self.build(), "vdso")
        arguments = [self.as_from_another_kernel(data)]
        if self.problem == "binary-mismatch":
            wrong = self.here / "wrong"
            (path,) = cache.glob(".build-id/7e/*/vdso")
            put(self.build(), wrong / path.relative_to(cache))
            arguments += "--buildid-dir", wrong
        remedy = self.consult(*arguments, share=0.2)
        if self.word == "buildid-dir":
            arguments = data, *remedy.options, cache
        else:
            arguments = [self.as_from_another_kernel(self.record("vdso", "-z0", recorder=remedy.commands[0]))]
        self.assertRegex(str(doctor(*arguments)["binaries"]), r"'\[vdso\]', 'state': 'verified'")
        self.assert_cured(*arguments, stack=";main;reach")


class Kernels(RemedyCase):
    def record(self, start, end, address):
        data = Recording()
        data.kernel(start, end - start)
        data.sample(0, chain=[KERNEL, address])
        return data.write(self.here / "perf.data")

    @follows("kernel-names", "kallsyms")
    def test_the_targets_list(self):
        rows = re.findall(r"(\w+) T (_text|_etext|schedule)\n", Path("/proc/kallsyms").read_text())
        at = {name: int(address, 16) for address, name in rows}
        if not at.get("_text"):
            self.skipTest("the kernel hides its addresses")
        data = self.record(at["_text"], at["_etext"], at["schedule"])
        remedy = self.consult(data)
        run("sh", "-c", remedy.part("as root: (.*?);"), cwd=self.here)
        self.assert_cured(data, *remedy.options, stack=r";schedule_\[k\]$", cwd=self.here)

    @follows("kernel-names", "kernel-files")
    def test_the_files_of_the_kernels_build(self):
        source = """.globl _text, work, _etext; _text: .fill 64
            .type work, @function; work: .fill 64; .size work, 64; _etext:
        """
        start, image, names = 2**64 - 2**31, self.here / "vmlinux", self.here / "System.map"
        flags = "-nostdlib", "-static", f"-Wl,-e,_text,-Ttext={start:#x}", "-xassembler", "-"
        run(*compiler("x86-64"), *flags, "-o", image, input=source)
        names.write_text(run("nm", "-n", image).stdout)
        data = self.record(start, start + 128, start + 70)
        for option, path in zip(self.consult(data).options, (names, image), strict=True):
            self.assert_cured(data, option, path, stack=r";work_\[k\]$")


if __name__ == "__main__":
    harness.main()
