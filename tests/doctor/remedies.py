"""For tests that make a fault, follow one of doctor's remedies, and see the fault gone.

    @follows("truncated", "snapshot-size")
    def test_a_larger_snapshot(self):
        remedy = self.consult(self.record("deep"))
        self.assert_cured(self.record("deep", *remedy.options))

test_remedy_coverage.py fails if doctor has a remedy that no such test names.
"""
import functools
import itertools
import re
import shlex
from pathlib import Path

from support import harness
from support.harness import UNSPOOL, compiler, need_perf, need_x86_64, parse_folded, run, unspool
from support.scene import doctor

FAULTS = Path(__file__).with_name("programs") / "faults.c"
FRAME_POINTERS = "-fno-omit-frame-pointer"
SHORT = {"[incomplete]", "[truncated]"}


def follows(problems, words):
    """Run the test for each of these problems with each of these remedies: `self.problem` and `self.word`."""

    def decorate(test):
        @functools.wraps(test)
        def run_each(self):
            for self.problem, self.word in run_each.remedies:
                with self.subTest(problem=self.problem, remedy=self.word):
                    self.here, self.steps = self.scratch(), []
                    test(self)
                    self.assertEqual(self.steps[:1] + self.steps[-1:], ["consulted", "cured"])

        run_each.remedies = list(itertools.product(problems.split(), words.split()))
        return run_each

    return decorate


class Remedy(str):
    """Its text, and what a user would copy from it."""

    @property
    def options(self):
        """Each word that starts with - or +, with its argument. Commands in quotes are left out."""
        value = r"\d\w*|(?:dwarf|unwind)(?:,\d+)?|fp|true|perf\w*|opcache\S+|/|[A-Z]{3,}|kallsyms"
        argument = rf"(?: (?:{value})(?=[ ,;]|$))?"
        found = re.findall(rf"(?<= )[-+][^ ,;]+{argument}", re.sub(r" '.*?'", "", self))
        return " ".join(found).split()

    def options_with(self, folder):
        return [folder if word in ("DIR", "FOLDER") else word for word in self.options]

    @property
    def settings(self):
        """Of the environment."""
        return re.findall(r"(?<= )[A-Z]{2}\w+=[^ ,;]+", self)

    @property
    def commands(self):
        return [shlex.split(command) for command in re.findall(r" '(.*?)'", self)]

    def part(self, pattern):
        return re.search(pattern, self)[1]


class RemedyCase(harness.TestCase):
    def consult(self, *arguments, share=0.5, about=None):
        """The remedy under test. Its finding, `about` a binary if given, must have that share."""
        self.report = doctor(*arguments)
        found = [finding for finding in self.report["findings"] if finding["problem"] == self.problem]
        found = [finding for finding in found if not about or finding["binary"] == str(about)]
        self.assertTrue(found, self.report["findings"])
        self.finding = max(found, key=lambda finding: finding["samples"])
        self.assertGreaterEqual(self.finding["share"], share, self.report["findings"])
        self.steps.append("consulted")
        return Remedy(self.finding["remedies"][self.finding["remedy_words"].index(self.word)])

    def assert_cured(self, *arguments, stack=r";main;reach;(.*;)?spin$", share=0.7, whole=True, **options):
        """Of all samples, that share has whole stacks which match. The rest allows for a program's start."""
        folded = unspool("folded", "--weight", "samples", "--no-inline", *arguments, **options).stdout
        stacks = parse_folded(folded)
        good = sum(
            count
            for frames, count in stacks.items()
            if re.search(stack, ";".join(frames)) and not (whole and SHORT & set(frames))
        )
        self.assertGreaterEqual(good, max(1, share * sum(stacks.values())), folded[:3000])
        self.steps.append("cured")


class RecordedCase(RemedyCase):
    """Records programs/faults.c on this machine."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need_perf()
        need_x86_64()

    @classmethod
    @functools.lru_cache(maxsize=None)
    def build(cls, *flags, family="gcc"):
        program = cls.folder / f"faults-{len(list(cls.folder.iterdir()))}"
        usual = "-O1", "-fomit-frame-pointer", "-fno-stack-clash-protection", "-Wl,--build-id"
        run(*compiler("x86-64", family), *usual, *flags, FAULTS, "-o", program)
        return program

    def record(self, command, *options, recorder=("unspool", "record")):
        """`command` may be just a way of faults.c, for its usual build. Later options win."""
        command = [self.build(), command] if isinstance(command, str) else command
        data = self.scratch() / "perf.data"
        start = (
            [UNSPOOL, *recorder[1:], "-N"]
            if recorder[0] == "unspool"
            else [*recorder, "-N", "--no-bpf-event"]
        )
        run(*start, "-e", "cpu-clock:u", "-F", "1999", *options, "-o", data, "--", *command, cwd=self.here)
        return data

    def perf(self, command, *options):
        return self.record(command, *options, recorder=("perf", "record"))
