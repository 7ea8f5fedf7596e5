"""perf's options for `report`. The layout is unspool's own, so it is the figures that stand beside perf's."""
import re
from collections import Counter
from pathlib import Path
from textwrap import dedent

from support import harness
from support import perfdata as pd
from support.harness import compiler, need_perf, run, unspool
from support.staged import Stage


def cells(text):
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    return [[cell.strip().removeprefix("[.] ") for cell in line.split(";")] for line in lines]


class BesidePerf(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need_perf()
        program, cls.data = cls.folder / "forks", cls.folder / "perf.data"
        run(*compiler("x86-64"), "-O1", "-g", Path(__file__).parent / "programs/forks.c", "-o", program)
        run("perf", "record", "-N", "-s", "-e", "cpu-clock:u", "-F", "1000", "-o", cls.data, program)

    def both(self, *arguments):
        arguments = ("report", "--stdio", "-i", self.data, *arguments)
        return run("perf", *arguments).stdout, unspool(*arguments).stdout

    def test_figures(self):
        theirs, ours = self.both("-t", ";", "-F", "overhead,overhead_sys,overhead_us,sample,period,sym")
        self.assertEqual(cells(theirs)[0][-1], "leaf")
        self.assertEqual(*([cell.rstrip("%") for cell in cells(text)[0]] for text in (ours, theirs)))

    def test_keys(self):
        for key in "srcfile", "time", "pid":
            with self.subTest(key):
                options = (
                    "-s",
                    f"{key},sym",
                    "-F",
                    f"sample,{key},sym",
                    "--time-quantum",
                    "10ms",
                    "-S",
                    "leaf",
                )
                theirs, ours = (
                    sorted((row[0], row[1].partition(":")[0]) for row in cells(text))
                    for text in self.both("-t", ";", *options)
                )
                self.assertTrue(ours)
                self.assertEqual(ours, theirs)

    def test_a_sampled_function_is_its_own_parent(self):
        """perf looks for parents only in call chains, so it is asked for the function."""
        options = "-t", ";", "-s", "sym", "-F", "sample,sym"
        theirs, _ = self.both(*options, "-S", "leaf")
        _, ours = self.both(*options, "-p", "^leaf", "-x")
        self.assertEqual(cells(ours), [[cells(theirs)[0][0], "leaf", "leaf"]])

    def test_instructions(self):
        printed = run("perf", "script", "-i", self.data, "-F", "ip,sym,symoff").stdout
        ours = unspool("report", "-i", self.data, "-t", ";", "-S", "leaf", "-F", "sample,symoff").stdout
        self.assertEqual(
            {place: int(count) for count, place in cells(ours)}, Counter(re.findall(r"leaf\+\w+", printed))
        )

    def test_counts_of_records(self):
        theirs, ours = (set(re.findall(r"(\w+) events: +(\d+)", text)) for text in self.both("--stats"))
        self.assertEqual(ours, theirs)
        self.assertIn(("FORK", "1"), ours)

    def test_header(self):
        for options in ["--header-only"], ["-I", "--header"]:
            theirs, ours = (
                re.findall(r"# (?:hostname|nrcpus|sibling [st]).*", t) for t in self.both(*options)
            )
            self.assertEqual(ours, theirs)
            self.assertEqual(any("sibling" in line for line in ours), "-I" in options)

    def test_counts_of_threads(self):
        theirs, ours = (re.findall(r"^ *(\d+) +(\d+) +(\d+) *$", text, re.M) for text in self.both("-T"))
        self.assertEqual(ours, theirs)
        self.assertEqual(len(ours), 1)


class MadeUp(harness.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        clock, faults = pd.Event(), pd.Event(name="page-faults", config=2, id=2)
        stage = Stage(cls.folder, ["main", "parse", "copy", "複写", "read_[k]"], clock, faults)
        stage.data.fork(100, 100, tid=101)
        stage.data.comm(100, "aide", tid=101)
        stage.sample("main", "parse", "copy", period=30)
        stage.sample("main", "copy", period=10, tid=101)
        stage.sample("main", "parse", "read_[k]", period=15)
        stage.sample("main", "複写", period=25)
        stage.data.sample(100, 0x900010, chain=[pd.USER, 0x900010], period=20)
        stage.sample("main", "parse", event=faults)
        cls.arguments = stage.write()

    def expect(self, options, text):
        printed = unspool("report", *self.arguments, *options.split()).stdout
        self.assertEqual(dedent(printed.partition("\n\n")[2]).strip("\n"), dedent(text).strip("\n"))

    def test_fractal_shares_are_of_the_branch_above(self):
        self.expect(
            "--no-children -s sym -S copy -g fractal,0.5,callee",
            """
              Self  Function
            40.00%  copy
                   |- 75.00% parse
                   |         main
                   |         _start
                   `- 25.00% main
                             _start
            """,
        )

    def test_frames_by_address(self):
        self.expect(
            "-t ; -F overhead,sym -S 複写 -g folded,caller,address",
            "# Self;Function\n25.00%;複写\n25.00% _start+0x5;main+0x5;複写+0x6",
        )

    def test_hierarchy(self):
        self.expect(
            "--hierarchy -s comm,sym -g none --percent-limit 21",
            """
              Self  Command / Function
            90.00%  app
               30.00%  copy
               25.00%  複写
            """,
        )

    def test_the_last_word_on_children_counts(self):
        def printed(options):
            return unspool("report", *self.arguments, *options.split()).stdout

        self.assertEqual(printed("--no-children --children"), printed("--children"))
        for rest in "", "--hierarchy", "-F +overhead_children":
            self.assertEqual(printed(f"--children --no-children {rest}"), printed(f"--no-children {rest}"))

    def test_parents_and_processes(self):
        self.expect(
            "-F overhead,tgid,parent -p ^(parse|main)$",
            """
              Self  Process  Parent
            45.00%  100:app  parse
            35.00%  100:app  main
            20.00%  100:app  [other]
            """,
        )

    def test_events_side_by_side(self):
        self.expect(
            "--group -F overhead,sym -g none -S parse,copy",
            """
            Self:1   Self:2  Function
            40.00%    0.00%  copy
             0.00%  100.00%  parse
            """,
        )

    def test_unnamed_code_leaves_the_total(self):
        self.expect("-U -g none -F overhead,sym --symbol-filter op", "  Self  Function\n50.00%  copy")

    def test_widths_are_the_terminals(self):
        self.expect(
            "-g none -F sym,overhead_sys,period -w 6 -S 複写,read",
            """
            Funct>   Kernel   Period
            read     15.00%       15
            複写      0.00%       25
            """,
        )

    def test_bad_arguments_are_named(self):
        for line in "-F wrong", "-w wrong", "--time-quantum wrong", "-p (wrong", "-g graph,wrong":
            done = unspool("report", *self.arguments, *line.split(), check=False)
            self.assertEqual((done.returncode, "wrong'" in done.stderr), (2, True), line)


if __name__ == "__main__":
    harness.main()
