"""What `unspool diff` says of stacks that the tests spell out."""
import json
import re

from support import harness
from support.harness import unspool
from support.perfdata import Event
from support.staged import Stage, start_recording

MS = 10**6
USUAL = {"main;load;parse": 200, "main;check;parse": 100, "main;hash": 300, "main;draw": 400}
SLOWER = {**USUAL, "main;load;parse": 500}


def scaled(stacks, factor):
    return {stack: round(count * factor) for stack, count in stacks.items()}


class Case(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        names = ["main", "load", "check", "parse", "hash", "draw", "extra", "a\x1b[2J\nb"]
        cls.stage, cls.count = Stage(cls.folder, names), 0
        cls.usual, cls.slower = cls.record(USUAL), cls.record(SLOWER)

    @classmethod
    def record(cls, stacks, *events, period=MS, whole=True, lost=0, host="board"):
        """`stacks` is {"main;parse": samples}. Each recording is later than the last."""
        cls.count += 1
        data = cls.stage.data = start_recording(cls.stage.program, *events)
        data.time += cls.count * 10**9
        data.features[3] = data.string(host)
        for stack, samples in stacks.items():
            cls.stage.sample(*stack.split(";"), period=period, whole=whole)
            data.records += data.records[-1:] * (samples - 1)
        if lost:
            data.lost(lost)
        return data.write(cls.folder / f"{cls.count}.data").name

    def diff(self, *arguments, **options):
        return unspool("diff", *arguments, cwd=self.folder, **options)

    def json(self, *arguments):
        result = json.loads(self.diff("--json", *arguments).stdout)
        self.rows = {row["function"]: row for row in result["rows"]}
        self.significant = {row["function"] for row in result["rows"] if row["self"]["significant"]}
        return result

    def sides(self, before, after, in_turns=True):
        """The arguments for recordings of these lists of stacks."""
        if in_turns:
            before, after = zip(*((self.record(a), self.record(b)) for a, b in zip(before, after)))
        else:
            before, after = list(map(self.record, before)), list(map(self.record, after))
        return ["--before", *before, "--after", *after]


class Rows(Case):
    def test_one_function_grows_and_no_other_seems_to_shrink(self):
        result = self.json(self.usual, self.slower)
        self.assertEqual(
            [
                (name, row["self"]["change"] / MS, row["total"]["change"] / MS)
                for name, row in self.rows.items()
            ],
            [("parse", 300, 300), ("_start", 0, 300), ("load", 0, 300), ("main", 0, 300)]
            + [("check", 0, 0), ("draw", 0, 0), ("hash", 0, 0)],
        )
        self.assertEqual(self.significant, {"parse"})
        self.assertEqual((result["whole"]["percent"], result["noise"]), (30, "sampling"))
        parse = self.rows["parse"]
        self.assertIs(parse["significant"], True)
        self.assertEqual(
            (parse["path"], parse["path_change"]), (["_start", "main", "load", "parse"], 300 * MS)
        )
        self.assertAlmostEqual(parse["self"]["high"] / MS, 300 + 1.96 * (300 + 600) ** 0.5, places=1)

    def test_the_table_has_the_same_rows(self):
        text = self.diff(self.usual, self.slower, "--percent-limit", 0).stdout
        self.json(self.usual, self.slower)
        self.assertEqual(re.findall(r"(?m) app +(\w+)$", text), list(self.rows))
        self.assertRegex(text, r"300\.0 +600\.0 +\+300\.0 +\+/-58\.8 +\+100\.0% \* .* parse\n")
        self.assertEqual(text.count("+300.0 in _start > main > load > parse\n"), 1)
        self.assertIn("only sampling noise is known", text)

    def test_callers_do_not_repeat_a_path_that_holds_a_little_more_for_them(self):
        text = self.diff(self.usual, self.record({**SLOWER, "main;load;parse;hash": 1})).stdout
        self.assertEqual(text.count(" in _start > main > load > parse\n"), 1)

    def test_a_recording_does_not_differ_from_itself(self):
        for options in [], ["--percent-limit", 0]:
            text = self.diff(self.usual, self.usual, *options).stdout
            self.assertIn("No function changed significantly", text)

    def test_new_and_vanished_functions(self):
        changed = {**USUAL, "main;extra": 80}
        del changed["main;hash"]
        changed = self.record(changed)
        self.json(self.usual, changed)
        self.assertEqual(
            [self.rows[name]["status"] for name in ("hash", "extra", "draw")], ["gone", "new", "both"]
        )
        self.assertEqual(self.significant, {"hash", "extra"})
        self.assertRegex(self.diff(self.usual, changed).stdout, r"(?s) gone \*.* hash\n.* new \*.* extra\n")

    def test_normalize_compares_shares(self):
        longer = self.record(scaled(USUAL, 3))
        self.assertTrue(self.json(self.usual, longer)["whole"]["significant"])
        self.assertIn("--normalize", self.diff(self.usual, longer).stdout)
        self.json("--normalize", self.usual, longer)
        self.assertEqual({round(row["total"]["change"]) for row in self.rows.values()}, {0})
        self.json("--normalize", longer, self.slower)
        self.assertAlmostEqual(self.rows["parse"]["self"]["percent"], 100 * (600 / 1300 / 0.3 - 1), places=2)

    def test_another_rate_of_sampling_is_no_change(self):
        finer = self.record(scaled(USUAL, 4), period=MS // 4)
        self.json(self.usual, finer)
        self.assertEqual({row["total"]["change"] for row in self.rows.values()}, {0})

    def test_recursion_counts_once(self):
        deep = {**USUAL, "main;load;load;parse": 150, "main;load;load;load;parse": 150}
        self.json(self.usual, self.record(deep))
        self.assertEqual(self.rows["load"]["total"]["change"], 300 * MS)
        self.assertEqual(self.rows["parse"]["path"], ["_start", "main", "load", "parse"])

    def test_names_stay_text(self):
        odd = self.record({**USUAL, "main;a\x1b[2J\nb": 200})
        done = self.diff(self.usual, odd, "--fail-above", 5, check=False)
        for text in done.stdout, done.stderr:
            self.assertIn(r"a\x1b[2J\x0ab", text)
        self.json(self.usual, odd)
        self.assertEqual(self.significant, {r"a\x1b[2J\x0ab"})


class Noise(Case):
    def test_repeats_show_that_a_function_varies_by_itself(self):
        def runs(*counts):
            return [{**USUAL, "main;hash": count} for count in counts]

        self.assertEqual(self.json(*self.sides(runs(300, 310, 290), runs(500, 510, 490)))["noise"], "runs")
        self.assertEqual(self.significant, {"hash"})
        self.json(*self.sides(runs(300, 550, 50), runs(500, 200, 800)))
        self.assertEqual((self.rows["hash"]["self"]["change"], self.significant), (200 * MS, set()))

    def test_a_slower_machine_is_not_a_slower_function(self):
        before, after = scaled(USUAL, 5), scaled(USUAL, 6)
        once = self.sides([before], [after])
        self.assertFalse(self.json(*once)["whole"]["significant"])
        self.assertEqual(self.significant, set())
        self.assertIn("beyond its interval, but a drift", self.diff(*once).stdout)
        self.assertTrue(self.json("--drift", 0, *once)["whole"]["significant"])

    def test_repeats_show_that_everything_is_slower(self):
        for in_turns in True, False:
            sides = self.sides([USUAL] * 5, [scaled(USUAL, 1.25)] * 5, in_turns)
            self.assertTrue(self.json(*sides)["whole"]["significant"])
            self.assertIn(
                f"5 and 5 runs, {'' if in_turns else 'not '}taken in turns", self.diff(*sides).stdout
            )
            self.assertEqual("a change in its load" in self.diff(*sides).stdout, not in_turns)

    def test_what_fakes_a_change_is_told(self):
        faults = Event("page-faults", config=2)
        cases = {
            "differ in their event, cpu-clock and page-faults": self.record(USUAL, faults, period=1),
            "stack quality: 100.0% of stacks are complete before, 0.0% after": self.record(
                USUAL, whole=False
            ),
            "lost 9.1% of its samples": self.record(USUAL, lost=100),
            "different machines": self.record(USUAL, host="other"),
        }
        for warning, after in cases.items():
            done = self.diff(self.usual, after, "--fail-above", 0)
            self.assertIn(warning, done.stderr)
            self.assertIn("No function changed", done.stdout)
            self.assertIn(warning, self.json("-q", self.usual, after)["caveats"][0])
        self.assertNotIn("warning", self.diff(self.usual, self.slower).stderr)


class Gate(Case):
    def status(self, after, *options):
        return self.diff(self.usual, after, *options, check=False).returncode

    def test_growth_counts_against_the_function_s_own_weight(self):
        self.assertEqual(self.status(self.slower), 0)
        self.assertEqual(self.status(self.slower, "--fail-above", 151), 0)
        done = self.diff(self.usual, self.slower, "-q", "--fail-above", "110%", check=False)
        self.assertEqual(
            (done.returncode, done.stderr),
            (3, "unspool: above 110%: load grew by 150.0% with what it calls\n"),
        )
        self.assertEqual(self.diff(self.slower, self.usual, "--fail-above", 0).returncode, 0)

    def test_noise_and_small_functions_pass(self):
        self.assertEqual(self.status(self.record({**USUAL, "main;hash": 340}), "--fail-above", 5), 0)
        added = self.record({**USUAL, "main;extra": 40})
        self.assertEqual(self.status(added, "--fail-above", 50), 3)
        self.assertEqual(self.status(added, "--fail-above", 50, "--min-share", 5), 0)

    def test_the_whole_fails_too_and_the_result_is_written(self):
        options = "--fail-above", 50, "--min-share", 100, "-o", "gate.json"
        self.assertEqual(self.status(self.record(scaled(USUAL, 2)), *options), 3)
        self.assertTrue(json.loads((self.folder / "gate.json").read_text())["whole"]["fails"])

    def test_a_gate_that_cannot_judge_does_not_pass(self):
        (self.folder / "text").write_text("no recording\n" * 20)
        done = self.diff(
            "--before", self.usual, "--after", self.usual, "text", "--fail-above", 5, check=False
        )
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("text", done.stderr)

    def test_wrong_usage(self):
        a, b = self.usual, self.slower
        cases = {
            (a, b, a): "which side",
            ("--before", a): "need each other",
            ("--before", a, a, "--after", b): "given twice",
            (a, b, "--fail-above", "ten"): "a percentage",
            (a, b, "--min-share", "1"): "needs --fail-above",
        }
        for arguments, message in cases.items():
            done = self.diff(*arguments, check=False)
            self.assertEqual(done.returncode, 2, arguments)
            self.assertIn(message, done.stderr)


if __name__ == "__main__":
    harness.main()
