"""The size of snapshot that `doctor` advises for finished chains that are cut."""
from support import harness
from support.harness import unspool
from support.perfdata import snapshot_event
from support.scene import doctor
from support.staged import PID, STACK_END, Stage

FRAME_SIZE, RBP, RSP, RIP = 16, 6, 7, 8


class SnapshotSize(harness.TestCase):
    def finding(self, recorded_size, taken_size, depth):
        """After one complete stack, and one of `depth` bytes of which `taken_size` were kept."""
        folder, event = self.scratch(), snapshot_event("x86_64")
        stage = Stage(folder, ["work"], event)
        work, event.stack_size = stage.addresses["work"], taken_size
        for sp in STACK_END - FRAME_SIZE, STACK_END - depth:
            callers = range(sp + FRAME_SIZE, STACK_END, FRAME_SIZE)
            words = [word for at in callers for word in (at, work)] + [STACK_END, stage.addresses["_start"]]
            registers = {RBP: sp, RSP: sp, RIP: work}
            stage.data.sample(PID, work, chain=[], registers=registers, stack=stage.data.words(words))
        event.stack_size = recorded_size
        unspool("inject", "-i", stage.data.write(folder / "data"), "-o", folder / "finished")
        (found,) = [
            each for each in doctor(folder / "finished")["findings"] if each["problem"] == "truncated"
        ]
        return found

    def test_a_stack_that_is_too_deep_needs_a_larger_one(self):
        found = self.finding(recorded_size=4096, taken_size=4096, depth=10000)
        self.assertEqual(found["advised_snapshot_size"], 12288)
        self.assertIn("snapshot-size", found["remedy_words"])

    def test_a_stack_that_an_overloaded_recorder_cut_does_not(self):
        found = self.finding(recorded_size=32768, taken_size=4096, depth=10000)
        self.assertIn("to keep up", found["title"])
        self.assertNotIn("snapshot-size", found["remedy_words"])


if __name__ == "__main__":
    harness.main()
