"""The faults of `make mutants` still fit the code."""
from mutants.faults import read_faults
from support.harness import ROOT, TestCase, main


class FaultTest(TestCase):
    def test_each_matches_one_place(self):
        for fault in read_faults():
            with self.subTest(str(fault)):
                text = (ROOT / "src" / fault.path).read_text()
                self.assertNotEqual(fault.applied_to(text), text)

    def test_every_folder_of_the_unwinder_has_one(self):
        sources = [path for top in ("unwind", "isa") for path in (ROOT / "src" / top).rglob("*.c")]
        covered = {(ROOT / "src" / fault.path).parent for fault in read_faults()}
        self.assertEqual({path.parent for path in sources} - covered, set())


if __name__ == "__main__":
    main()
