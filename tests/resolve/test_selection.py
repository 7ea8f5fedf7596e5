"""Each filter lets only its own samples pass."""
from support import harness
from support import perfdata as pd
from support.harness import unspool
from support.samples import read_samples

EVENTS = ("cycles:u", "cpu_core/instructions,period=9/u", "sched:sched_switch")


class Filters(harness.TestCase):
    def test_each_filter(self):
        data = pd.Recording(*map(pd.Event, EVENTS))
        for index, comm in enumerate(("app", "apple", "a-very-long-nam")):
            data.comm(10 + index, comm, tid=20 + index, time=0)
            parts = {"cpu": index, "time": (index + 1) * 10**9, "event": data.events[index]}
            data.sample(10 + index, 0x1000, tid=20 + index, **parts)
        path = data.write(self.folder / "perf.data")
        cases = {
            "--event cycles": [10],
            "--event instructions": [11],
            "--event sched:sched_switch": [12],
            "--event cycles --event sched:sched_switch": [10, 12],
            "--event cycles,cpu_core/instructions,period=9/u": [10, 11],
            "--pid 10,12": [10, 12],
            "--tid 21": [11],
            "--cpu 1-2": [11, 12],
            "--comm app": [10],
            "--comm a-very-long-name-indeed": [12],
            "--time 1.5,2.5": [11],
            "--pid 10,11 --cpu 1": [11],
        }
        for arguments, pids in cases.items():
            self.assertEqual([s.pid for s in read_samples(path, *arguments.split())[0]], pids, arguments)
        self.assertIn("none passes", unspool("script", "--event", "sched", path, check=False).stderr)


if __name__ == "__main__":
    harness.main()
