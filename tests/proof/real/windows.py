"""The list of real programs, and the making and judging of their windows. Windows are kept, and made again
only when what they are made from has changed."""
import contextlib
import hashlib
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from proof.real.inputs import write_inputs
from proof.workbench import GUEST_BASES, QEMU, Result, locked
from support.harness import BUILD, ROOT, TRIPLES, run, tool

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("UNSPOOL_REAL_CACHE", BUILD / "real"))
TRACER_SOURCES = (
    HERE / "window_tracer.c",
    ROOT / "tests/support/shadow_stack.c",
    ROOT / "tests/support/window.c",
)
DEBIAN_NAMES = {"x86-64": "amd64", "arm64": "arm64", "arm": "armhf", "riscv64": "riscv64", "i386": "i386"}
LENGTH = 1_000_000
GO_THREAD_STACK = 15 * 1024  # of its 16 KB, less what lies above the first stack pointer
# Go preempts by signals, which the tracer does not follow.
ENVIRONMENT = {"GODEBUG": "asyncpreemptoff=1", "GOMAXPROCS": "1", "HOME": ".", "LC_ALL": "C.UTF-8"}


@dataclass(frozen=True)
class Program:
    round: str
    title: str
    arch: str
    packages: tuple
    latest_start: int
    command: str

    @property
    def name(self):
        return f"{self.round}/{self.arch}/{self.title}"


def all_programs():
    for line in (HERE / "programs.txt").read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            round_, title, architectures, packages, start, command = line.split(maxsplit=5)
            for arch in DEBIAN_NAMES if architectures == "all" else architectures.split(","):
                yield Program(round_, title, arch, tuple(packages.split(",")), int(start) * 10**6, command)


def _digest(*things):
    return hashlib.sha256(repr(things).encode()).hexdigest()


class Window:
    def __init__(self, program, cache):
        self.program, self.cache = program, Path(cache).resolve()
        self.folder = self.cache / program.name.replace("/", "_")
        self.path = self.folder / "window"

    def judge(self, every):
        done = run(tool("window_judge"), self.path, every, timeout=1800)
        return Result.parse(self.program, None, done.stdout)

    def prepare(self, keeps_old):
        with locked(self.folder):
            if keeps_old and (self.folder / "stamp").exists():
                return
        root, stamp = self._root(), self.folder / "stamp"
        sources = [path.read_bytes() for path in (*TRACER_SOURCES, HERE / "inputs.py")]
        fingerprint = _digest(self.program, sources, (root / ".packages").stat().st_mtime)
        with locked(self.folder):
            if stamp.exists() and stamp.read_text() == fingerprint:
                return
            self._run(root, first=0, length=0)
            total = int(self.path.read_text())
            self._run(root, first=min(total * 3 // 5, self.program.latest_start), length=LENGTH)
            stamp.write_text(fingerprint)

    def _root(self):
        """One for each round, so that a new round leaves the others' files as they are."""
        program = self.program
        others = (
            other for other in all_programs() if (other.round, other.arch) == (program.round, program.arch)
        )
        packages = sorted({package for other in others for package in other.packages})
        command = (
            ROOT / "scripts/debian-root",
            f"real-{program.round}",
            DEBIAN_NAMES[program.arch],
            *packages,
        )
        done = run(*command, env={**os.environ, "UNSPOOL_CACHE": str(self.cache)}, timeout=1800)
        return Path(done.stdout.strip())

    def _inputs(self):
        folder = self.cache / f"inputs-{_digest((HERE / 'inputs.py').read_bytes())[:8]}"
        with locked(folder):
            if not folder.exists():
                draft = folder.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                write_inputs(draft)
                draft.rename(folder)
        return folder

    def _arguments(self, words):
        for word in words:
            matches = sorted(self.folder.glob(word)) if word.endswith("/*") else ()
            yield from [path.relative_to(self.folder) for path in matches] or [word]

    def _run(self, root, first, length):
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self._inputs(), self.folder, copy_function=os.link)
        arch, (name, *words) = self.program.arch, shlex.split(self.program.command)
        given = self.folder / words[-1] if words[-2:-1] == ["<"] else None
        executable = root / "usr/bin" / name
        contents = executable.read_bytes()
        is_pure_go = b"runtime.goexit" in contents and b"pthread_create" not in contents
        options = {
            "out": self.path,
            "root": root,
            "base": GUEST_BASES.get(arch, 0),
            "first": first,
            "length": length,
            "thread_stack": GO_THREAD_STACK if is_pure_go else 0,
        }
        plugin = ",".join(
            [str(BUILD / "tools/window_tracer.so"), *(f"{key}={options[key]}" for key in options)]
        )
        # Without a path, the guest's loader would go by this machine's ld.so.cache.
        libraries = f"LD_LIBRARY_PATH={root}/usr/lib/{TRIPLES[arch].replace('i686', 'i386')}"
        qemu = [shutil.which(QEMU[arch][0]), *QEMU[arch][1:], "-L", root, "-E", libraries, "-seed", "1"]
        qemu += ["-plugin", plugin, *(["-singlestep"] if length else [])]
        with open(given) if given else contextlib.nullcontext(subprocess.DEVNULL) as stdin:
            arguments = self._arguments(words[:-2] if given else words)
            place = {"cwd": self.folder, "env": ENVIRONMENT, "stdin": stdin}
            done = run(*qemu, executable, *arguments, **place, check=False, timeout=1800)
        if not self.path.exists():
            raise AssertionError(
                f"cannot trace {self.program.name}: status {done.returncode}, {done.stderr[-500:]}"
            )
