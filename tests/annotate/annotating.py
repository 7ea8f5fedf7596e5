"""A small library built in a folder of its own, and what `unspool annotate` says of samples in it."""
import json
import shutil
from pathlib import Path

from support import harness
from support.harness import need, run, unspool
from support.scene import Elf

PROGRAMS = Path(__file__).parent / "programs"


class Case(harness.TestCase):
    maxDiff = None

    def copy_source(self):
        return shutil.copytree(PROGRAMS, self.scratch() / "src")

    def build(self, *command, source=None):
        need(command[0])
        source = source or self.copy_source()
        flags = "-O1", "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id"
        run(command[0], *flags, *command[1:], "work.c", "-o", "../libwork.so", cwd=source)
        return Elf(source.parent / "libwork.so")

    def annotate(self, data, *arguments, **options):
        """The one function in the JSON."""
        done = unspool("annotate", "--json", "-i", data, *arguments, **options)
        self.warnings = [line for line in done.stderr.splitlines() if "warning" in line]
        (function,) = json.loads(done.stdout)["functions"]
        return function
