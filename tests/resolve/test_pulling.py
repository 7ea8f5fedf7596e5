"""What a caller of the resolver pulls: each option adds or changes one thing, whatever the others are."""
import itertools
import subprocess

from support import harness
from support import perfdata as pd

LONG = 5000  # samples: more than are read ahead


def pull(path, *words):
    return harness.run(harness.tool("pull"), path, *words).stdout.splitlines()


def renamed_halfway():
    data = pd.Recording(*(pd.Event(name, pd.USUAL | pd.READ, read_format=4 | 8) for name in "ab"))
    for number in range(LONG):
        if number % (LONG // 2) == 0:
            data.comm(7, "late" if number else "early")
        data.sample(7, 0x1000, period=9, counters=[2, 2 * (number + 1), 100, 3 * (number + 1), 101])
    return data


class Pulling(harness.TestCase):
    def test_options_in_any_combination(self):
        path = renamed_halfway().write(self.folder / "perf.data")
        options = ("groups", "records", "progress", "stitch", "threads")
        for choice in itertools.product((False, True), repeat=len(options)):
            words = list(itertools.compress(options, choice))
            expected = []
            for comm in ("early", "late"):
                expected += [f"record {pd.COMM}"] * ("records" in words)
                members = ["a 9"] if "groups" in words else ["a 2", "b 3"]
                expected += [f"sample {comm} {member}" for member in members] * (LONG // 2)
            lines = pull(path, *words)
            self.assertTrue([line for line in lines if not line.startswith("progress")] == expected, words)
            bytes_read = [int(line.split()[1]) for line in lines if line.startswith("progress")]
            passes = ("progress" in words) * (1 + ("stitch" in words))
            self.assertEqual(len(bytes_read), passes * LONG // 1024, words)
            self.assertTrue(all(0 < size <= path.stat().st_size for size in bytes_read))

    def test_closing_while_batches_are_out(self):
        path = renamed_halfway().write(self.folder / "perf.data")
        for words in ([], ["threads"], ["threads", "stitch"]):
            self.assertEqual(pull(path, "stop", *words), ["sample early a 2"])

    def test_a_pause_follows_the_samples_read_so_far_and_comes_only_on_request(self):
        data = pd.Recording()
        data.comm(7, "app")
        data.sample(7, 0x1000, period=9)
        data.round()
        data.round()
        sample = f"sample app {data.events[0].name} 9\n".encode()
        for words in ([], ["pauses"]):
            command = [harness.tool("pull"), "-", "threads", *words]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                process.stdin.write(data.pipe_bytes())
                process.stdin.flush()
                self.assertIn(sample, iter(process.stdout.readline, b""))
                if words:
                    self.assertEqual(process.stdout.readline(), b"pause\n")
                process.stdin.close()
                self.assertEqual(process.stdout.read(), b"")


if __name__ == "__main__":
    harness.main()
