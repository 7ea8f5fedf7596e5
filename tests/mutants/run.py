#!/usr/bin/env python3
"""Apply each fault of faults.txt to a copy of the checkout, and report those that `make test` lets through.

The copy is built without sanitizers, so a fault counts as caught only if it changes a result.
Exit status 1: a fault survived. 2: a fault does not match or compile, or the tests fail without any.
"""
import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from mutants.faults import read_faults  # noqa: E402
from support.harness import ROOT, SKIPPED, run  # noqa: E402

LIKELIEST = ("proof/test_proof", "unwind/", "isa/", "jit/", "resolve/")
# These catch most, and linking all else takes longer than running them.
NEEDS = {
    "proof/test_proof": ("judge_tool", "effects_tool"),
    "unwind/test_frames": ("unspool",),
    "jit/test_jit_unwinding": ("unspool",),
}


class Copy:
    """The checkout's files and a build of them. A folder that is used again is only brought up to date."""

    def __init__(self, folder):
        self.source, self.build = folder, folder / "build/plain"
        listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout
        names = {name for name in listing.split("\0") if (ROOT / name).is_file()}
        for path in [path for top in ("src", "tests") for path in (self.source / top).rglob("*")]:
            if path.is_file() and str(path.relative_to(self.source)) not in names:
                path.unlink()
        for name in names:
            original, path = ROOT / name, self.source / name
            if not path.exists() or path.read_bytes() != original.read_bytes():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(original.read_bytes())
            path.chmod(original.stat().st_mode)
        run(
            "cmake",
            "-S",
            self.source,
            "-B",
            self.build,
            "-DUNSPOOL_TESTS=ON",
            *os.environ.get("CMAKE_FLAGS", "").split(),
        )

    def compile(self, targets=("all",)):
        run("cmake", "--build", self.build, "-j", os.cpu_count(), "--target", *targets, timeout=3600)

    @contextlib.contextmanager
    def mutated(self, fault):
        path = self.source / "src" / fault.path
        text = path.read_text()
        try:
            path.write_text(fault.applied_to(text))
            yield
        finally:
            path.write_text(text)

    def tests(self):
        listing = run("ctest", "--show-only=json-v1", cwd=self.build).stdout
        return [Test(entry) for entry in json.loads(listing)["tests"]]


class Test:
    def __init__(self, entry):
        properties = {item["name"]: item["value"] for item in entry["properties"]}
        self.name, self.folder = entry["name"], properties["WORKING_DIRECTORY"]
        self.command = entry["command"] + ["--failfast"] * entry["command"][-1].endswith(".py")
        self.environment = dict(setting.split("=", 1) for setting in properties.get("ENVIRONMENT", ()))
        self.seconds = None  # of its run without a fault

    def likelihood(self):
        """Less for the tests to try first."""
        places = (i for i, start in enumerate(LIKELIEST) if self.name.startswith(start))
        return next(places, len(LIKELIEST)), self.seconds

    def failure(self):
        """Its output if it fails or hangs, else None."""
        start = time.monotonic()
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        place = {"cwd": self.folder, "env": os.environ | self.environment, "start_new_session": True}
        with subprocess.Popen(self.command, stdin=subprocess.DEVNULL, **output, **place) as process:
            try:
                text, _ = process.communicate(timeout=self.seconds and 10 * self.seconds + 120)
            except subprocess.TimeoutExpired:
                return "it hangs"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        self.seconds = self.seconds or time.monotonic() - start
        return None if process.returncode in (0, SKIPPED) else f"status {process.returncode}\n{text}"


def find_catcher(copy, tests):
    built = None
    for test in tests:
        targets = NEEDS.get(test.name, ("all",))
        if targets != built:
            copy.compile(built := targets)
        if test.failure():
            return test.name
    return None


def find_survivors(copy, faults, test_pattern):
    copy.compile()
    tests = [test for test in copy.tests() if re.search(test_pattern, test.name)]
    # That one fails for any fault, as its text then no longer matches.
    tests = [test for test in tests if not test.name.startswith("mutants/")]
    for test in tests:
        if failure := test.failure():
            raise AssertionError(f"{test.name} fails without any fault: {failure}")
    print(f"{len(tests)} tests pass without a fault", flush=True)
    tests.sort(key=Test.likelihood)
    survivors = []
    for fault in faults:
        with copy.mutated(fault):
            catcher = find_catcher(copy, sorted(tests, key=lambda test: test.name != fault.first_test))
        print(f"{catcher or 'SURVIVED':28} {fault}", flush=True)
        survivors += [] if catcher else [fault]
    return survivors


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression over `FILE: EFFECT`")
    parser.add_argument("--tests", default="", metavar="REGEX", help="try only these tests")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="build there, and keep it for the next run"
    )
    options = parser.parse_args()
    os.environ.setdefault("UNSPOOL_PROOF_CACHE", str(ROOT / "build/plain/proof"))
    try:
        faults = [fault for fault in read_faults() if re.search(options.pattern, str(fault))]
        if not faults:
            parser.error("no fault matches")
        for fault in faults:
            fault.applied_to((ROOT / "src" / fault.path).read_text())
        with tempfile.TemporaryDirectory(prefix="unspool-mutants-") as scratch:
            survivors = find_survivors(
                Copy(Path(options.keep or scratch).resolve() / "mutated"), faults, options.tests
            )
    except (AssertionError, OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 2
    print(f"{len(survivors)} of {len(faults)} faults survived", *survivors, sep="\n  ")
    return int(bool(survivors))


if __name__ == "__main__":
    sys.exit(main())
