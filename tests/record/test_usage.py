"""The recorder's command line. None of this needs perf_event_open."""
import re

from support import harness
from support.harness import BUILD, run, unspool

RECORDER = BUILD / "unspool-record"


class Usage(harness.TestCase):
    def test_both_programs_list_the_same_options(self):
        alone, within = (
            re.findall(r"^  (?:-\w, |    )--[\w-]+", done.stdout, re.M)
            for done in (run(RECORDER, "--help"), unspool("record", "--help"))
        )
        self.assertIn("      --call-graph", alone)
        self.assertEqual(alone, [option for option in within if "--help" not in option])

    def test_mistakes_are_named(self):
        for arguments, message in (
            ("", "nothing to record"),
            ("--frob true", "unknown option '--frob'"),
            ("-Y true", "unknown option '-Y'"),
            ("-k mono true", "leave out perf's '-k': samples always carry CLOCK_MONOTONIC"),
            ("--user-regs=lr true", "leave out perf's '--user-regs=lr'"),
            ("-o", "--output needs an argument"),
            ("--quiet=1 true", "--quiet takes no argument"),
            ("-F 0 true", "--freq takes a number above 0"),
            ("-F 99999999999999999999 true", "--freq takes"),
            ("-F 99 -c 100 true", "either -F or -c"),
            ("-a -p 1", "without -p"),
            ("-p 1,,2", "--pid takes"),
            ("-t 0", "--tid takes"),
            ("-C 3-1", "--cpu takes"),
            ("-e cycles, true", "name is missing"),
            ("-e sched:sched_switch true", "not a hardware or software event"),
            ("-e cycles:x true", "modifier"),
            ("--call-graph lbr true", "--call-graph takes"),
            ("--call-graph dwarf,70000 true", "up to 64K"),
            ("-m 0 true", "--mmap-pages takes"),
            ("--max-size 5X true", "--max-size takes"),
            ("-z23 true", "0 to 22"),
            ("-e \x1b[2J true", "'\\x1b[2J'"),
        ):
            with self.subTest(arguments=arguments):
                done = run(RECORDER, *arguments.split(), cwd=self.folder, check=False)
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)


if __name__ == "__main__":
    harness.main()
