"""What each release wrote opens whole, and gives what it gave then. `add` keeps those of a new one."""
import hashlib
import shutil
from pathlib import Path

from support import harness
from support.harness import parse_folded, unspool

HERE = Path(__file__).parent
FILES = sorted(path.with_suffix("") for path in HERE.glob("*/*.folded"))


class Releases(harness.TestCase):
    def read(self, command, path, *options):
        """An archive needs nothing else, and a recording only its program."""
        root = self.scratch()
        if path.suffix == ".data":
            (root / "mnt").mkdir()
            shutil.copy(path.with_name("app"), root / "mnt")
        return unspool(command, path, "--sysroot", root, *options)

    def test_every_kind_of_file_is_kept(self):
        self.assertEqual(len([path for path in FILES if path.parent.name == "0.1.0"]), 6)

    def test_stacks_and_samples_are_what_the_release_printed(self):
        for path in FILES:
            with self.subTest(path.relative_to(HERE)):
                folded = self.read("folded", path)
                self.assertEqual(folded.stdout, Path(f"{path}.folded").read_text())
                self.assertNotRegex(folded.stderr, "warning|left out")
                script = hashlib.sha256(self.read("script", path).stdout.encode()).hexdigest()
                self.assertEqual(script, Path(f"{path}.script-sum").read_text().split()[0])

    def test_the_deepest_stack_is_the_programs(self):
        for path in FILES:
            if "stream" not in path.name:  # whose snapshots are too small for it
                stacks = parse_folded(self.read("folded", path).stdout)
                self.assertIn(("app", "_start", "run", *["descend"] * 41, "count"), stacks, path)

    def test_they_pass_through_todays_writers(self):
        for path in FILES:
            for command in ("inject", "archive"):
                with self.subTest(path.relative_to(HERE), command=command):
                    copy = self.scratch() / "copy"
                    self.read(command, path, "-o", copy)
                    places = ("--debug-dir", path.parent) * (command == "inject")
                    self.assertEqual(
                        unspool("folded", copy, *places).stdout, Path(f"{path}.folded").read_text()
                    )


if __name__ == "__main__":
    harness.main()
