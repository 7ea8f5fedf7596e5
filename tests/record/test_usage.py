"""The recorder's command line. None of this needs perf_event_open."""
from record.recording_case import RECORDER
from support import harness
from support.harness import run, unspool


class Usage(harness.TestCase):
    def test_both_programs_give_the_same_help(self):
        alone, within = run(RECORDER, "--help").stdout, unspool("help", "record").stdout
        self.assertIn("      --call-graph", alone)
        self.assertEqual(*(text.replace("unspool-record", "unspool record") for text in (alone, within)))
        self.assertEqual(unspool("record", "-q", "--he").stdout, within)

    def complaint(self, *arguments):
        done = run(RECORDER, *arguments, cwd=self.folder, check=False)
        self.assertEqual(done.returncode, 2)
        return done.stderr

    def test_released_abbreviations_keep_their_meaning(self):
        """Whichever newer options start in the same way."""
        names = "p:id t:id a:ll-cpus cp:u e:vent fre:q cou:nt ca:ll-graph fra:me-pointers mm:ap-pages"
        names += " com:pression-level o:utput ma:x-size q:uiet h:elp v:ersion"
        for shortest, rest in (name.split(":") for name in names.split()):
            for length in range(len(rest) + 1):
                with self.subTest(typed=shortest + rest[:length]):
                    arguments = (
                        [f"--{shortest}{rest[:length]}=?"] if shortest != "o" else ["--o" + rest[:length]]
                    )
                    expected = "'?'" if shortest == "e" else f"--{shortest}{rest} "
                    self.assertIn(expected, self.complaint(*arguments))

    def test_the_command_starts_at_the_first_operand(self):
        for arguments, command in (
            ("-q absent --frob", "absent"),
            ("-z 9", "9"),
            ("--compression-level 9", "9"),
            ("--compression-level= -qz9 -F99 absent", "absent"),
            ("-o -- absent", "absent"),
            ("-- -q", "-q"),
            ("-- -- absent", "--"),
            ("- absent", "-"),
        ):
            with self.subTest(arguments=arguments):
                done = unspool("record", *arguments.split(), cwd=self.folder, check=False)
                self.assertIn(f"cannot run {command}: ", done.stderr)

    def test_mistakes_are_named(self):
        for arguments, message in (
            ("", "nothing to record"),
            ("--frob true", "unknown option --frob\n"),
            ("--ouptut=x true", "unknown option --ouptut; did you mean --output?"),
            ("--m 4 true", "ambiguous option --m; did you mean --"),
            ("--c 4 true", "did you mean --cpu, --count, "),
            ("--=4 true", "unknown option --\n"),
            ("-Y true", "unknown option -Y"),
            ("-k sundial true", "--clockid takes monotonic"),
            ("--threads true", "perf's --threads is not taken: leave it out"),
            ("-u root true", "perf's -u is not taken: use -p"),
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
            ("-e cylces true", "'cylces' is no event of this machine; 'unspool list'"),
            ("-e cycles:x true", "modifier"),
            ("--call-graph lbr true", "--call-graph takes"),
            ("--call-graph dwarf,70000 true", "up to 64K"),
            ("-m 0 true", "--mmap-pages takes"),
            ("--max-size 5X true", "--max-size takes"),
            ("-z23 true", "0 to 22"),
            ("-e \x1b[2J true", "'\\x1b[2J'"),
        ):
            with self.subTest(arguments=arguments):
                self.assertIn(message, self.complaint(*arguments.split()))


if __name__ == "__main__":
    harness.main()
