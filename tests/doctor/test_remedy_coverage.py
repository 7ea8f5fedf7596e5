"""Every remedy in doctor's source has a test that follows it."""
import importlib
import re

from support import harness
from support.harness import ROOT

LANGUAGE = re.compile(r"^(c|go|ocaml|rust)-")


def printable_remedies():
    """{(problem, remedy)}: what each problem's adviser, or a function that it calls, can add."""
    folder = ROOT / "src/output/doctor"
    source = "".join(path.read_text() for path in folder.glob("**/*.c"))
    bodies = dict(re.findall(r"^\w[^\n(]*?(\w+)\([^;{]*\)\n\{(.*?)^\}", source, re.M | re.S))
    rows = re.findall(
        r'\.word = "([\w-]+)"(.*?)\},\n(?=    \{|\})', (ROOT / "src/profile/jit_runtimes.c").read_text(), re.S
    )

    def words(function):
        body = bodies[function]
        for word, text in re.findall(r"add_remedy\(\s*c,\s*([^,]+),(.*?)\);", body, re.S):
            if word.startswith('"'):
                yield word.strip('"')
            else:
                member = re.search(r"runtime->(for_\w+)", text)[1]
                yield from (runtime for runtime, row in rows if member in row)
        for callee in set(re.findall(r"(\w+)\(c\b", body)) & set(bodies):
            yield from words(callee)

    advisers = re.findall(r'\[PROBLEM_\w+\] = \{"([\w-]+)", (\w+)\}', source)
    declared = re.findall(r"^    PROBLEM_\w+,", (ROOT / "src/profile/diagnosis.h").read_text(), re.M)
    assert len(advisers) == len(declared) - 1, "the table of advisers has changed its form"
    found = {(problem, word) for problem, adviser in advisers for word in words(adviser)}
    written = set(re.findall(r'add_remedy\(\s*c,\s*"([\w-]+)"', source))
    assert written <= {word for _, word in found}, "a remedy is added in a way that this test cannot trace"
    return found


def followed_remedies():
    tests = ROOT / "tests"
    for path in tests.glob("*/*.py"):
        if re.search(r"^    @follows\(", path.read_text().partition('"""\n')[2], re.M):
            module = importlib.import_module(f"{path.parent.name}.{path.stem}")
            for case in filter(lambda value: isinstance(value, type), vars(module).values()):
                for name in filter(lambda name: name.startswith("test"), dir(case)):
                    yield from getattr(getattr(case, name), "remedies", [])


class Coverage(harness.TestCase):
    def test_every_remedy_is_followed(self):
        """Each language's form of a remedy is followed once, and some form of it for each problem."""
        printable, followed = printable_remedies(), set(followed_remedies())

        def in_any_language(pairs):
            return {(problem, LANGUAGE.sub("", word)) for problem, word in pairs}

        self.assertEqual(in_any_language(printable), in_any_language(followed))
        self.assertEqual({word for _, word in printable}, {word for _, word in followed})

    def test_every_problem_is_documented(self):
        manual = (ROOT / "docs/doctor.md").read_text()
        problems = re.findall(
            r'\[PROBLEM_\w+\] = \{"([\w-]+)"', (ROOT / "src/output/doctor/advice.c").read_text()
        )
        self.assertGreater(len(problems), 10)
        self.assertEqual([problem for problem in problems if f"| `{problem}` |" not in manual], [])


if __name__ == "__main__":
    harness.main()
