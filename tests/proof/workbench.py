"""Builds, traces and judges the cases of the matrix. Programs and traces are kept, and made again only when
what they are made from has changed."""
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import platform
import shutil
import struct
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

from proof.generator import generate
from proof.matrix import GENERATED, TARGETS
from proof.outcomes import Outcomes
from proof.toolchain import library_folder, toolchain
from support.harness import BUILD, ROOT, SKIPPED, TRIPLES, compiler, need, run, tool

PROGRAMS = Path(__file__).resolve().parent / "programs"
TRACER_SOURCES = (PROGRAMS.parent / "tracer_tool.c", ROOT / "tests/support/trace.c")
CACHE = Path(os.environ.get("UNSPOOL_PROOF_CACHE", BUILD / "proof"))
GUEST_BASES = {"arm": 1 << 32, "i386": 1 << 32}
QEMU = {
    "x86-64": ("qemu-x86_64", "-cpu", "max"),
    "arm64": ("qemu-aarch64", "-cpu", "max,pauth-impdef=on,sve=off"),
    "arm": ("qemu-arm", "-cpu", "cortex-a15", "-B", hex(GUEST_BASES["arm"])),
    "riscv64": ("qemu-riscv64",),
    "i386": ("qemu-i386", "-cpu", "max", "-B", hex(GUEST_BASES["i386"])),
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
    trace_id: str  # the same where the same files ran the same instructions
    outcomes: Outcomes
    steps_by_module: dict  # by path
    escapes: int
    failures: list

    @classmethod
    def parse(cls, case, trace_id, text):
        """From what a judge prints."""
        *failures, totals = map(json.loads, text.splitlines())
        outcomes, by_module = Outcomes(totals["outcomes"]), dict(totals["steps_by_module"])
        return cls(case, trace_id, outcomes, by_module, totals["escapes"], failures)


@functools.lru_cache(maxsize=None)
def _one_by_one(qemu):
    return "-one-insn-per-tb" if "-one-insn-per-tb" in run(qemu, "-h", check=False).stdout else "-singlestep"


def _emulator(build):
    """All that a guest could learn of this machine is pinned: even ld.so.cache would change its steps."""
    if build.is_native:
        if platform.machine() != "x86_64":
            raise unittest.SkipTest("this machine cannot run x86 programs natively")
        return []
    arch = build.arch
    need(QEMU[arch][0])
    stepping = [_one_by_one(QEMU[arch][0]), "-d", "cpu,nochain", "-D", "/dev/null"]
    libraries = ["-L", f"/usr/{TRIPLES[arch]}", "-E", f"LD_LIBRARY_PATH={library_folder(arch)}"]
    return [*QEMU[arch], *stepping, *libraries, "-seed", "1", "-r", "6.1.0", "-s", "8M"]


@contextlib.contextmanager
def locked(folder):
    """Several runs may share a cache."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _erase(path, names, segment_type=None):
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
        self.libraries = self.folder / "libraries"

    def judge(self, case):
        with locked(self.folder):
            stand_in = self._stand_in(case)
        arguments = (self.trace, case.input, stand_in, self.libraries, self.build.leap)
        done = run(tool("judge"), *arguments, timeout=600)
        return Result.parse(case, (self.folder / "id").read_text(), done.stdout)

    def prepare(self):
        stamp, fingerprint = self.folder / "stamp", self._fingerprint()
        with locked(self.folder):
            if stamp.exists() and stamp.read_text() == fingerprint:
                return
            shutil.rmtree(self.folder, ignore_errors=True)
            self.libraries.mkdir(parents=True)
            self._compile()
            code_hash, *modules = self._step()
            libraries = sorted(
                Path(path) for path in modules if path[0] == "/" and Path(path).name != "program"
            )
            files = [self.program, *map(self._copy_library, libraries)]
            digest = hashlib.sha256(code_hash.encode() + b"".join(path.read_bytes() for path in files))
            (self.folder / "id").write_text(digest.hexdigest()[:8])
            stamp.write_text(fingerprint)

    def _compiler(self):
        return compiler(self.build.arch, self.build.family, cxx=self.build.source.endswith(".cc"))

    def _source(self):
        is_generated = self.build.source == GENERATED
        return generate(self.build.name) if is_generated else (PROGRAMS / self.build.source).read_text()

    def _fingerprint(self):
        inputs = (
            self.build,
            self._compiler(),
            _emulator(self.build),
            toolchain(self.build.arch),
            self._source(),
        )
        digest = hashlib.sha256(repr(inputs).encode())
        for path in (PROGRAMS / "program.h", *TRACER_SOURCES):
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def _compile(self):
        build = self.build
        if "-fuse-ld=lld" in build.options:
            need("ld.lld")
            (self.folder / "ld.lld").symlink_to(shutil.which("ld.lld"))
        options = [option.format(lld=self.folder) for option in TARGETS[build.target][1] + build.options]
        (self.folder / build.source).write_text(self._source())
        shutil.copy(PROGRAMS / "program.h", self.folder)
        options += [f"-{build.level}", f"-fdebug-prefix-map={self.folder}=.", "-Wl,--build-id"]
        environment = {"PATH": os.environ["PATH"]}
        run(*self._compiler(), *options, build.source, "-o", "program", cwd=self.folder, env=environment)

    def _step(self):
        build = self.build
        base = "native" if build.is_native else GUEST_BASES.get(build.arch, 0)
        start = "all" if build.steps_from_start else "late"
        command = [*_emulator(build), "./program"]
        # glibc's _dl_get_origin copies the program's path, which must therefore have one length everywhere.
        with tempfile.TemporaryDirectory(prefix="unspool-", dir="/tmp") as place:
            shutil.copy(self.program, place)
            tracer = (tool("tracer"), self.trace, build.arch, base, start)
            done = run(*tracer, *command, cwd=place, check=False, timeout=300)
        if done.returncode == SKIPPED:
            raise unittest.SkipTest("this machine forbids ptrace")
        if done.returncode and run(*command, cwd=self.folder, check=False).returncode < 0:
            # As does C++ that clang 19 builds with signed return addresses, when it throws.
            raise unittest.SkipTest(f"the toolchain's {self.build.name} crashes even when it is not traced")
        if done.returncode:
            raise AssertionError(f"cannot trace {self.build.name}: {done.stderr}")
        return done.stdout.splitlines()

    def _copy_library(self, path):
        """Without what leads to its debug file, which one machine has and another lacks."""
        copy = Path(shutil.copy(path, self.libraries))
        _erase(copy, (".note.gnu.build-id", ".gnu_debuglink"))
        return copy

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
