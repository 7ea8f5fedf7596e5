"""--help, the manual pages and completion, for every command."""
import re

from support import harness
from support.harness import BUILD, need, run, unspool

SHARE = BUILD / "share"


class Help(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        listed = unspool("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
        cls.helps = {
            name: unspool(name, "--help").stdout for name in re.findall(r"^  ([\w-]+)", listed, re.M)
        }

    def options(self, command):
        return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", self.helps[command], re.M)

    def test_every_command_is_listed_with_examples(self):
        files = (harness.ROOT / "src/cli/commands").glob("*.c")
        self.assertEqual(set(self.helps), {file.stem.replace("_", "-") for file in files})
        for name, text in self.helps.items():
            self.assertRegex(text, rf"(?s)^Usage: unspool {name} .*\nExamples:\n  # .*unspool.{name}")
            self.assertEqual(unspool("help", name).stdout, text)

    def test_an_optional_argument_is_shown_attached(self):
        self.assertIn("-z, --compression-level[=N]\n", self.helps["record"])

    def test_version(self):
        self.assertRegex(unspool("--version").stdout, r"^unspool \d+\.\d+\.\d+\n$")

    def test_manual_pages_render_with_every_option(self):
        need("groff")
        for name in self.helps:
            done = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", SHARE / f"unspool-{name}.1")
            self.assertEqual(done.stderr, "")
            for option in self.options(name):
                self.assertIn(option, done.stdout)

    def test_bash_completion(self):
        def offers(*words):
            script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))'
            show = '_unspool "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
            done = run(
                "bash", "-c", f"{script}; {show}", SHARE / "unspool", "unspool", *words, cwd=self.folder
            )
            return done.stdout.split()

        (self.folder / "root").mkdir()
        (self.folder / "run.data").touch()
        self.assertEqual(offers("f"), ["folded", "flamegraph"])
        self.assertEqual(offers("export", "--format", ""), ["pprof", "speedscope", "firefox"])
        self.assertEqual(offers("folded", "--weight", "=", "s"), ["samples"])
        self.assertEqual(offers("report", "--sysroot", "r"), ["root"])
        self.assertEqual(offers("report", "-i", "ru"), ["run.data"])
        for name in self.helps:
            self.assertEqual(offers(name, "--"), self.options(name))

    def zsh_specifications(self, command):
        need("zsh")
        script = '_arguments() { print -l -- "$@" }; words=(unspool $1 -); CURRENT=3; () { source $1 } $2'
        return run("zsh", "-fc", script, "zsh", command, SHARE / "_unspool").stdout

    def test_zsh_completion_knows_the_operands(self):
        for name, operands in {
            "script": "1:recording:_files",
            "report": "*:recording:_files",
            "diff": "*:recording:_files",
            "top": "*::command:_normal",
            "annotate": "1:name: ",
            "list": "1:name: ",
        }.items():
            self.assertEqual(self.zsh_specifications(name).splitlines()[-1], operands, name)

    def test_zsh_completion_passes_every_option(self):
        for name in self.helps:
            passed = self.zsh_specifications(name)
            self.assertEqual(re.findall(r"^\*(--[\w-]+)(?:=-?)?\[", passed, re.M), self.options(name))


if __name__ == "__main__":
    harness.main()
