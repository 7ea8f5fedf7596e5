"""`folded`, `report` and `script` on stacks whose every figure is known."""
import random
import re
from collections import Counter
from textwrap import dedent

from support import harness
from support.harness import need, parse_folded, run, unspool
from support.perfdata import ADDR, CALLCHAIN, CPU, USUAL, WEIGHT, Event
from support.staged import BUILD_ID, KERNEL_TEXT, PID, TEXT, Stage, inlining_program

ODD_NAMES = ["<[u8; 64] as T>::go", "two\nlines", "bad\udcff\033[1m", "grüße"]


def table(*arguments):
    """A report without its notes, and without the margin that all its lines share."""
    return dedent(unspool("report", *arguments).stdout.partition("\n\n")[2]).strip("\n")


class Folded(harness.TestCase):
    def test_stacks_are_merged_marked_and_sorted(self):
        names = ["a", "a.cold", "a b", "a_", "b"]
        stage = Stage(self.scratch(), [*names, "read_[k]"])
        chance, expected = random.Random(1), Counter()
        for _ in range(500):
            stack = chance.choices(names, k=chance.randint(1, 3)) + ["read_[k]"] * chance.randint(0, 1)
            whole, period = chance.random() < 0.8, chance.randint(1, 99)
            stage.sample(*stack, whole=whole, period=period)
            expected[";".join(["app", "_start" if whole else "[incomplete]", *stack])] += period
        lines = sorted(f"{stack} {weight}\n" for stack, weight in expected.items())
        self.assertEqual(unspool("folded", *stage.write()).stdout, "".join(lines))

    def test_odd_names_break_nothing(self):
        stage = Stage(self.scratch(), ODD_NAMES, comm="a;b\n")
        stage.sample(*ODD_NAMES)
        arguments = stage.write()
        self.assertEqual(
            unspool("folded", *arguments).stdout,
            "a:b\\x0a;_start;<[u8: 64] as T>::go;two\\x0alines;bad\\xff\\x1b[1m;grüße 1\n",
        )
        for command in ("script", "report"):
            text = unspool(command, *arguments).stdout
            self.assertIn("<[u8; 64] as T>::go", text)
            self.assertTrue(re.sub("[\t\n]", "", text).isprintable())

    def test_a_frame_without_a_name_is_known_by_its_function(self):
        stage = Stage(self.scratch(), ["work"])
        stage.sample("work")
        stage.addresses["work"] += 1
        stage.sample("work")
        run(harness.compiler("x86-64")[0].replace("gcc", "strip"), stage.program)
        self.assertEqual(unspool("folded", *stage.write()).stdout, "app;[app+0x401000];[app+0x401010] 2\n")

    def test_a_recording_without_call_graphs_has_no_markers(self):
        stage = Stage(self.scratch(), ["work"], Event(fields=USUAL & ~CALLCHAIN))
        stage.sample("work")
        done = unspool("folded", *stage.write())
        self.assertEqual(done.stdout, "app;work 1\n")
        self.assertIn("no user call stacks were recorded", done.stderr)

    def test_huge_periods_do_not_wrap(self):
        stage = Stage(self.scratch(), ["work"])
        for _ in range(2):
            stage.sample("work", period=2**63)
        self.assertEqual(list(parse_folded(unspool("folded", *stage.write()).stdout).values()), [2**63 - 1])

    def test_inline_frames_and_lines(self):
        arguments = inlining_program(self.scratch())
        self.assertEqual(unspool("folded", *arguments).stdout, "app;_start;outer;middle;inner 2\n")
        self.assertEqual(unspool("folded", "--no-inline", *arguments).stdout, "app;_start;outer 2\n")
        self.assertEqual(
            unspool("folded", "--lines", *arguments).stdout,
            "app;_start (app.c:5);outer (app.c:4);middle (app.c:3);inner (lib.h:2) 2\n",
        )


class Report(harness.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        stage = Stage(cls.folder, ["main", "parse", "walk", "copy", "read_[k]"])
        stage.data.fork(PID, PID, tid=101)
        stage.sample("main", "parse", "copy", period=40)
        stage.sample("main", "walk", "walk", "walk", "copy", period=20)
        stage.sample("main", "walk", "walk", period=25, tid=101)
        stage.sample("main", "parse", "read_[k]", period=15)
        cls.arguments = stage.write()

    def expect(self, options, text):
        self.assertEqual(table(*self.arguments, *options.split()), dedent(text).strip("\n"))

    def test_recursion_counts_once(self):
        self.expect(
            "-g none -n",
            """
            Children     Self  Samples  Command  Binary    Function
              60.00%   60.00%        2  app      app       copy
              45.00%   25.00%        1  app      app       walk
              15.00%   15.00%        1  app      [kernel]  read
             100.00%    0.00%        0  app      app       _start
             100.00%    0.00%        0  app      app       main
              55.00%    0.00%        0  app      app       parse
            """,
        )

    def test_callers(self):
        self.expect(
            "--no-children --sort sym --percent-limit 20",
            """
              Self  Function
            60.00%  copy
                   |- 40.00% parse
                   |         main
                   |         _start
                   `- 20.00% walk (recursive)
                             main
                             _start

            25.00%  walk
                   `- 25.00% walk
                             main
                             _start
            """,
        )

    def test_a_limit_of_zero_keeps_every_branch(self):
        stage = Stage(self.scratch(), ["usual", "rare", "work"])
        stage.sample("usual", "work", period=999)
        stage.sample("rare", "work", period=1)
        arguments = (*stage.write(), "--no-children")
        self.assertNotIn("rare", table(*arguments))
        self.assertIn("0.10% rare", table(*arguments, "--percent-limit", "0"))

    def test_callees(self):
        self.expect(
            "--children --sort sym --percent-limit 70 -g caller,10",
            """
            Children     Self  Function
             100.00%    0.00%  _start
                     `- 100.0% main
                        |- 55.00% parse
                        |  |- 40.00% copy
                        |  `- 15.00% read
                        `- 45.00% walk (recursive)
                           20.00% copy

             100.00%    0.00%  main
                     |- 55.00% parse
                     |  |- 40.00% copy
                     |  `- 15.00% read
                     `- 45.00% walk (recursive)
                        20.00% copy
            """,
        )

    def test_other_keys(self):
        self.expect(
            "--sort tid,dso",
            """
            Children     Self  Thread   Binary
              75.00%   60.00%  100:app  app
              25.00%   25.00%  101:app  app
              15.00%   15.00%  100:app  [kernel]
            """,
        )
        self.expect("--sort comm", "   Self  Command\n100.00%  app")

    def test_rows_by_cpu(self):
        stage = Stage(self.scratch(), ["work"])
        for cpu in 12, 3, 12, 12:
            stage.sample("work", cpu=cpu)
        self.assertEqual(
            table(*stage.write(), "--sort", "cpu").split(), "Self CPU 75.00% 012 25.00% 003".split()
        )
        stage = Stage(self.scratch(), ["work"], Event(fields=USUAL & ~CPU))
        stage.sample("work")
        self.assertIn("--sample-cpu", unspool("report", "--sort", "cpu", *stage.write()).stdout)

    def test_a_row_that_names_no_function_starts_its_graph_at_the_sampled_one(self):
        self.expect(
            "--no-children --sort dso -d [kernel] -g",
            """
              Self  Binary
            15.00%  [kernel]
                   `- 15.00% read
                             parse
                             main
                             _start
            """,
        )

    def test_flat_chains(self):
        self.expect(
            "--no-children --sort sym -S copy -g flat,30",
            """
              Self  Function
            60.00%  copy
                   40.00%
                       copy
                       parse
                       main
                       _start
            """,
        )

    def test_folded_chains(self):
        def chains(*options):
            text = unspool("report", *self.arguments, *options, cwd=self.folder).stdout
            return re.findall(r"^\d.*", text, re.M)

        (self.folder / "folded").touch()  # not to be taken for the recording
        self.assertEqual(chains("-S", "read", "-g", "folded"), ["15.00% read;parse;main;_start"])
        self.assertEqual(
            chains("--children", "-S", "parse", "-g", "folded,period"), ["40 parse;copy", "15 parse;read"]
        )
        self.assertEqual(
            chains("-s", "comm", "-g", "folded,0,2,caller,function,count"),
            ["1 _start;main;parse;copy", "1 _start;main;walk;walk"],
        )

    def test_perfs_other_words_for_graphs(self):
        self.assertEqual(
            table(*self.arguments, "-G"), table(*self.arguments, "-g", "graph,0.5,caller,percent")
        )
        first_branches = table(*self.arguments, "-S", "copy", "-g", "graph,0.5,1")
        self.assertEqual(("parse" in first_branches, "walk" in first_branches), (True, False))

    def test_chosen_binaries_and_functions(self):
        self.expect(
            "-S parse --symbols read --sort overhead,sym --children -g callee,20",
            """
            Children     Self  Function
              55.00%    0.00%  parse
                     `- 55.00% main
                               _start

              15.00%   15.00%  read
            """,
        )
        for name in ("[kernel]", "[kernel.kallsyms]"):
            self.expect(f"-d {name} -s sym -g none --no-children", "  Self  Function\n15.00%  read")
        self.assertIn(
            "# No frame is in", unspool("report", *self.arguments, "-d", "app", "-S", "read").stdout
        )

    def test_a_binary_is_found_without_its_suffixes(self):
        stage = Stage(self.scratch(), ["work"])
        stage.data.mmap(PID, 0x900000, 0x1000, "/no/libz.so.1.2")
        stage.data.sample(PID, 0x900010)
        arguments = stage.write()
        for name, found in (("libz", True), ("libz.so.1", True), ("/no/libz.so.1.2", True), ("lib", False)):
            self.assertEqual("libz.so.1.2" in table("-d", name, *arguments), found, name)

    def test_a_hot_line_leads_to_own_code(self):
        expected = """
               Self  Line     Function
            100.00%  lib.h:2  inner (inlined)
                    `- 100.0% middle (app.c:3) (inlined)
                              outer (app.c:4)
            """
        arguments = inlining_program(self.scratch())
        self.assertEqual(
            table("--sort", "srcline", "--no-children", *arguments), dedent(expected).strip("\n")
        )

    def test_templates_are_shortened_unless_asked(self):
        name = "_ZNSt6vectorISt4pairIllESaIS1_EE5clearEv"
        stage = Stage(self.scratch(), [name])
        stage.sample(name)
        arguments = stage.write()
        self.assertIn("std::vector<...>::clear", table(*arguments))
        self.assertIn("std::allocator<std::pair<long, long> > >::clear", table("--full-names", *arguments))
        self.assertIn(name, table("--no-demangle", *arguments))


class Script(harness.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.stage = Stage(cls.folder, ["work", "read_[k]"], Event(fields=USUAL | ADDR | WEIGHT))
        cls.stage.sample(
            "work", "read_[k]", whole=False, time=12_345_678_912, cpu=3, period=250, address=0xABC
        )
        cls.arguments = cls.stage.write()

    def script(self, *options):
        return unspool("script", *self.arguments, *options).stdout

    def test_default_fields(self):
        self.assertEqual(
            self.script(),
            "app     100 [003]    12.345678:        250 cpu-clock: \n"
            f"\t{KERNEL_TEXT + 0x16:x} read+0x6 ([kernel.kallsyms])\n"
            f"\t{TEXT + 0x16:16x} work+0x6 ({self.stage.program})\n\n",
        )

    def test_choosing_fields(self):
        self.assertEqual(self.script("-F", "pid,tid,time", "--ns"), "    100/100        12.345678912: \n")
        self.assertEqual(
            self.script("-F", "+misc,-ip", "-F", "-tid,-cpu,-time,-period"),
            f"{'app':>16} K     cpu-clock: \n",
        )
        self.assertEqual(self.script("-F", "addr,ip,sym", "-G"), f"{'abc':>16} {KERNEL_TEXT + 0x16:x} read\n")
        self.assertTrue(self.script("-F", "+end").endswith(f"\t{0:16} [incomplete] ([unknown])\n\n"))

    def test_relative_times(self):
        stage = Stage(self.scratch(), ["work"])
        for time in 50, 51, 54:
            stage.sample("work", time=time * 10**9)
        for option, seconds in ("--reltime", (0, 1, 4)), ("--deltatime", (0, 1, 3)):
            times = unspool("script", *stage.write(), "-F", "time", option).stdout.split()
            self.assertEqual(times, [f"{second}.000000:" for second in seconds])

    def test_a_field_of_frames_brings_the_frames(self):
        self.assertEqual(self.script("-F", "sym", "-G"), f" {KERNEL_TEXT + 0x16:x} read\n")

    def test_a_field_that_was_not_recorded_is_warned_of(self):
        stage = Stage(self.scratch(), ["work"])
        stage.sample("work")
        warnings = re.findall(
            r"field '(\w+)' means nothing", unspool("script", "-F", "+addr", *stage.write()).stderr
        )
        self.assertEqual(warnings, ["addr"])
        self.assertNotIn("means nothing", unspool("script", "-F", "+addr,+weight", *self.arguments).stderr)

    def test_header(self):
        header = """\
            # ========
            # hostname : board
            # os release : 6.1.0-test
            # arch : x86_64
            # cmdline : perf record app
            # event : name = cpu-clock, type = 1, config = 0
            # ========
            #
            """
        self.assertEqual(self.script("--header"), dedent(header) + self.script())
        piped = unspool(
            "script", "--header", "-F", "tid", "-", input=self.stage.data.pipe_bytes(), text=False
        )
        self.assertEqual(piped.stdout.decode(), dedent(header) + "    100 \n")

    def test_inline_frames_and_lines(self):
        text = unspool("script", "-F", "ip,sym,srcline", *inlining_program(self.scratch())).stdout
        frames = re.findall(r"\t +\w+ (\w+)\n  (.*)\n", text.partition("\n\n")[0] + "\n")
        expected = [("inner", "lib.h:2 (inlined)"), ("middle", "app.c:3 (inlined)"), ("outer", "app.c:4")]
        self.assertEqual(frames, [*expected, ("_start", "app.c:5")])

    def test_perf_prints_the_same(self):
        """But for what differs between versions of perf: the width of ids, and the base of addresses."""

        def comparable(text):
            return re.sub(" +", " ", re.sub(r"\t *\w+", "\t", text))

        need("perf")
        stage = Stage(self.scratch(), ["main", "work"], Event(fields=USUAL | ADDR | WEIGHT))
        stage.data.build_id(stage.program, BUILD_ID)
        for period in (1, 10**11):
            stage.sample("main", "work", period=period, address=period, weight=7)
        stage.write()
        if run("perf", "--version", check=False).returncode:
            self.skipTest("perf is not installed for this kernel")
        for options in (
            "",
            "-G",
            "-F +pid,+misc --ns",
            "-F comm,ip,sym",
            "-F tid,event,weight",
            "-F -symoff",
        ):
            with self.subTest(options):
                theirs = run("perf", "script", "-i", stage.path, *options.split())
                ours = unspool("script", stage.path, *options.split())
                self.assertEqual(comparable(ours.stdout), comparable(theirs.stdout))


if __name__ == "__main__":
    harness.main()
