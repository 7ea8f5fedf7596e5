"""Builds, traces and judges the cases of the matrix. Programs and traces are kept, and made again only when
what they are made from has changed."""
import hashlib
import json
import platform
import shutil
import struct
import unittest
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from proof.generator import generate
from proof.matrix import GENERATED, TARGETS
from support.harness import ROOT, SKIPPED, TRIPLES, compiler, need, run, tool

PROGRAMS = Path(__file__).resolve().parent / "programs"
TRACER_SOURCES = (PROGRAMS.parent / "tracer_tool.c", ROOT / "tests/support/trace.c")
ARM_GUEST_BASE = 1 << 32
QEMU = {
    "arm64": ("qemu-aarch64", "-cpu", "max,pauth-impdef=on,sve=off"),
    "arm": ("qemu-arm", "-cpu", "cortex-a15", "-B", hex(ARM_GUEST_BASE)),
}

# table: (its sections, the type of its segment)
TABLES = {
    "eh_frame": ((".eh_frame", ".eh_frame_hdr"), 0x6474E550),
    "sframe": ((".sframe",), 0x6474E554),
    "debug_frame": ((".debug_frame",), None),
}


@dataclass
class Result:
    case: object
    counts: Counter
    failures: list

    @property
    def unknowable(self):
        """Steps that are not exact because the program itself has destroyed a return address."""
        return sum(self.counts[verdict] for verdict in ("escaping", "misled", "lost"))

    def shortfall(self):
        """How the case misses its target, or None. A chain need not be whole, but must be true."""
        knowable = self.counts["steps"] - self.unknowable
        least_exact, most_wrong = (0.99, 0.001) if self.case.table == "none" else (0.999, 0)
        if self.counts["wrong"] > most_wrong * knowable:
            return f"{self.counts['wrong']} of {knowable} are wrong"
        if self.case.input == "snapshot" and self.counts["exact"] < least_exact * knowable:
            return f"{self.counts['exact']} of {knowable} are exact"
        return None


def _emulator(arch):
    if arch == "x86-64":
        if platform.machine() != "x86_64":
            raise unittest.SkipTest("x86-64 programs are stepped natively")
        return []
    need(QEMU[arch][0])
    has_new_name = "-one-insn-per-tb" in run(QEMU[arch][0], "-h", check=False).stdout
    stepping = ["-one-insn-per-tb" if has_new_name else "-singlestep", "-d", "cpu,nochain", "-D", "/dev/null"]
    return [*QEMU[arch], *stepping, "-seed", "1", "-L", f"/usr/{TRIPLES[arch]}"]


def _erase(path, names, segment_type):
    """Blank some sections, their headers and a segment's header, and move nothing."""
    data = bytearray(path.read_bytes())
    is_64_bit = data[4] == 2
    word = "Q" if is_64_bit else "I"
    header = struct.unpack_from(f"<{word * 2}IHHHHHH", data, 32 if is_64_bit else 28)
    segments_at, sections_at, _, _, segment_size, segment_count, section_size, section_count, strings = header
    places = [sections_at + i * section_size for i in range(section_count)]
    sections = [struct.unpack_from(f"<II{word * 4}", data, at) for at in places]
    for at, (name, _, _, _, offset, size) in zip(places, sections):
        start = sections[strings][4] + name
        if data[start : data.index(0, start)].decode() in names:
            data[offset : offset + size] = bytes(size)
            data[at : at + section_size] = bytes(section_size)
    for at in range(segments_at, segments_at + segment_count * segment_size, segment_size):
        if struct.unpack_from("<I", data, at)[0] == segment_type:
            data[at : at + segment_size] = bytes(segment_size)
    path.write_bytes(data)


class Workbench:
    """All that belongs to one build, in a folder of its own under `cache`."""

    def __init__(self, build, cache):
        self.build = build
        self.folder = Path(cache).resolve() / build.name.replace("/", "_")
        self.program, self.trace = self.folder / "program", self.folder / "trace"

    def judge(self, case):
        done = run(tool("judge"), self.trace, case.input, self.program, self._stand_in(case), timeout=600)
        *failures, counts = map(json.loads, done.stdout.splitlines())
        return Result(case, Counter(counts), failures)

    def prepare(self):
        stamp = self.folder / "stamp"
        if stamp.exists() and stamp.read_text() == self._fingerprint():
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self._compile()
        self._step()
        stamp.write_text(self._fingerprint())

    def _compiler(self):
        return compiler(self.build.arch, self.build.family, cxx=self.build.source.endswith(".cc"))

    def _source(self):
        is_generated = self.build.source == GENERATED
        return generate(self.build.name) if is_generated else (PROGRAMS / self.build.source).read_text()

    def _fingerprint(self):
        digest = hashlib.sha256(repr(self.build).encode())
        digest.update(self._source().encode())
        for path in (PROGRAMS / "program.h", *TRACER_SOURCES):
            digest.update(path.read_bytes())
        libc = Path("/usr", TRIPLES[self.build.arch], "lib/libc.so.6")
        for path in (shutil.which(self._compiler()[0]), libc, Path("/lib", libc.parts[2], libc.name)):
            digest.update(str(Path(path).exists() and Path(path).stat().st_mtime).encode())
        return digest.hexdigest()

    def _compile(self):
        build = self.build
        if "-fuse-ld=lld" in build.options:
            need("ld.lld")
            (self.folder / "ld.lld").symlink_to(shutil.which("ld.lld"))
        options = [option.format(lld=self.folder) for option in TARGETS[build.target][1] + build.options]
        source = self.folder / build.source
        source.write_text(self._source())
        options += [f"-I{PROGRAMS}", "-Wl,--build-id"]
        run(*self._compiler(), f"-{build.level}", *options, source, "-o", self.program)

    def _step(self):
        arch = self.build.arch
        base = ARM_GUEST_BASE if arch == "arm" else 0
        start = "all" if self.build.steps_from_start else "late"
        command = [*_emulator(arch), "./program"]
        done = run(
            tool("tracer"), self.trace, arch, base, start, *command, cwd=self.folder, check=False, timeout=900
        )
        if done.returncode == SKIPPED:
            raise unittest.SkipTest("this machine forbids ptrace")
        if done.returncode and run(*command, cwd=self.folder, check=False).returncode < 0:
            # As does C++ that clang 19 builds with signed return addresses, when it throws.
            raise unittest.SkipTest(f"the toolchain's {self.build.name} crashes even when it is not traced")
        if done.returncode:
            raise AssertionError(f"cannot trace {self.build.name}: {done.stderr}")

    def _stand_in(self, case):
        """The program as the case gives it to the unwinder."""
        path = self.folder / (case.table + ("-stripped" if case.is_stripped else ""))
        if path.exists():
            return path
        draft = path.with_suffix(".draft")
        if case.is_stripped:
            strip = f"{TRIPLES[self.build.arch]}-strip"
            run(strip, "--keep-section=.debug_frame", "-o", draft, self.program)
        else:
            shutil.copy(self.program, draft)
        # What a build without tables has of .eh_frame or .ARM.exidx comes from the start files, and stays.
        unwanted = {"sframe", "debug_frame", *(["eh_frame"] if case.table == "sframe" else [])} - {case.table}
        for table in unwanted:
            _erase(draft, *TABLES[table])
        if case.table != "none" and f".{case.table}" not in run("readelf", "-SW", draft).stdout.replace(
            ".ARM", ""
        ):
            raise unittest.SkipTest(f"the toolchain made no {case.table} for {self.build.name}")
        return draft.rename(path)
