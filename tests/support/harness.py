"""What every Python test needs: the built programs, scratch folders, and skips that give their reason."""
import atexit
import functools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("UNSPOOL_BUILD", ROOT / "build")).resolve()
UNSPOOL = BUILD / "unspool"
TRIPLES = {
    "x86-64": "x86_64-linux-gnu",
    "arm64": "aarch64-linux-gnu",
    "arm": "arm-linux-gnueabihf",
    "riscv64": "riscv64-linux-gnu",
    "i386": "i686-linux-gnu",
}
SKIPPED = 77


def _leave_home():
    """Keep all that imports this module, and all that it starts, away from the user's caches and servers."""
    home, owner = tempfile.mkdtemp(prefix="unspool-home-"), os.getpid()
    atexit.register(lambda: os.getpid() == owner and shutil.rmtree(home, ignore_errors=True))
    os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    os.environ["HOME"] = home
    for name in ("DEBUGINFOD_URLS", "XDG_CACHE_HOME", "PERF_BUILDID_DIR"):
        os.environ.pop(name, None)


_leave_home()
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # unspool would look for a recording in the test runner's pipe


def run(*command, check=True, text=True, timeout=120, **options):
    """Run a program and capture its output. With `check`, a failure shows its standard error."""
    words = [str(word) for word in command]
    decoding = {"encoding": "utf-8", "errors": "surrogateescape"} if text else {}
    done = subprocess.run(words, capture_output=True, timeout=timeout, **decoding, **options)
    if check and done.returncode:
        raise AssertionError(f"{' '.join(words)} ended with status {done.returncode}:\n{done.stderr}")
    return done


def unspool(*arguments, **options):
    return run(UNSPOOL, *arguments, **options)


def tool(name):
    """A program built from NAME_tool.c."""
    return BUILD / "tools" / f"{name}_tool"


def need(*programs):
    for program in programs:
        if not shutil.which(str(program)):
            raise unittest.SkipTest(f"{program} is not installed")


def need_x86_64():
    if platform.machine() != "x86_64":
        raise unittest.SkipTest("the program is for x86-64")


@functools.lru_cache(maxsize=None)
def perf_refusal(*options):
    """Why perf cannot record with these options, or None if it can."""
    if not shutil.which("perf"):
        return "perf is not installed"
    with tempfile.TemporaryDirectory() as folder:
        done = run("perf", "record", "-N", *options, "-o", f"{folder}/data", "true", check=False)
    said = " ".join(done.stderr.split())[:200]
    return f"perf cannot record on this machine: {said}" if done.returncode else None


def need_perf():
    if refusal := perf_refusal("-e", "cpu-clock:u"):
        raise unittest.SkipTest(refusal)


def compiler(arch, family="gcc", cxx=False):
    """The command that compiles for `arch` (a key of TRIPLES) with gcc or clang."""
    gcc = f"{TRIPLES[arch]}-{'g++' if cxx else 'gcc'}"
    command = [gcc] if family == "gcc" else ["clang++" if cxx else "clang", f"--target={TRIPLES[arch]}"]
    need(gcc, command[0])
    return command


def parse_folded(text):
    """{(comm, root, ..., leaf): weight}"""
    rows = (line.rpartition(" ") for line in text.split("\n") if line)
    return {tuple(stack.split(";")): int(weight) for stack, _, weight in rows}


class TestCase(unittest.TestCase):
    """`self.folder` is a scratch folder that the tests of one class share."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp(prefix="unspool-test-")).resolve()
        cls.addClassCleanup(shutil.rmtree, cls.folder, ignore_errors=True)

    def scratch(self):
        """A new empty folder."""
        return Path(tempfile.mkdtemp(dir=self.folder))


def main():
    """Run the calling module's tests."""
    result = unittest.main(exit=False, verbosity=2).result
    for test, reason in result.skipped:
        print(f"SKIPPED {test}: {reason}")
    if not result.testsRun and not result.skipped and result.wasSuccessful():
        sys.exit("the module has no test")
    if not result.wasSuccessful():
        sys.exit(1)
    skipped_tests = sum(isinstance(test, unittest.TestCase) for test, _ in result.skipped)
    sys.exit(SKIPPED if result.testsRun <= skipped_tests else 0)
