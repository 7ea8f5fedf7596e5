"""One event on several kinds of core is one event; different events are never summed."""
import json

from support import harness
from support.harness import parse_folded, unspool
from support.perfdata import FLAG_EXCLUDE_KERNEL, FLAG_ID_ALL, Event, Recording

ATOM, CORE = 10, 4


def generic(name, pmu, config=0, **options):
    return Event(name=name, type=0, config=pmu << 32 | config, **options)


def intel():
    return [
        generic("cpu_atom/cycles/P", ATOM),
        generic("cpu_atom/instructions/", ATOM, 1),
        generic("cpu_core/cycles/P", CORE),
        generic("cpu_core/instructions/", CORE, 1),
    ]


class Hybrid(harness.TestCase):
    def record(self, events, **form):
        """The Nth event has 2**N samples, so a total tells which were counted."""
        data = Recording(*events)
        data.comm(7, "app")
        for index, event in enumerate(events):
            for _ in range(2**index):
                data.sample(7, 0x1000, event=event)
        return data.write(self.scratch() / "perf.data", **form)

    def counted(self, *arguments):
        return sum(parse_folded(unspool("folded", *arguments).stdout).values())

    def test_in_every_form_of_recording(self):
        for form in {}, {"pipe": True}, {"finished": False}:
            self.assertEqual(self.counted(self.record(intel(), **form)), 0b0101)

    def test_every_name_selects(self):
        data = self.record(intel())
        for name, total, shown in (
            ("cycles", 0b0101, "cycles:P"),
            ("cycles:P", 0b0101, "cycles:P"),
            ("instructions", 0b1010, "instructions"),
            ("cpu_core/cycles/P", 0b0100, "cpu_core/cycles/P"),
            ("cpu_atom/instructions/", 0b0010, "cpu_atom/instructions/"),
        ):
            self.assertEqual(self.counted(data, "-e", name), total)
            self.assertIn(f" of {shown},", unspool("folded", data, "-e", name).stderr)
        self.assertIn(
            "only cycles:P; --event chooses another: instructions\n", unspool("folded", data).stderr
        )

    def test_a_thread_is_one_on_all_cores(self):
        data = self.record(intel())
        profiles = json.loads(unspool("export", "--format", "speedscope", "-o", "-", data).stdout)["profiles"]
        self.assertEqual([sum(profile["weights"]) for profile in profiles], [0b0101])
        self.assertIn("100.00%", unspool("report", data).stdout)

    def test_events_of_the_cores_own_pmus(self):
        for names in (
            ("armv8_cortex_a55/cpu_cycles/", "armv8_cortex_a76/cpu_cycles/", "armv9_cortex_x2/cpu_cycles/"),
            ("apple_icestorm_pmu/cycles/u", "apple_firestorm_pmu/cycles/u"),
            ("cpu_atom/mem-loads,ldlat=30/P", "cpu_core/mem-loads,ldlat=30/P"),
            ("inst_retired.any", "inst_retired.any"),
        ):
            events = [Event(name=name, type=8 + i, config=0x11 + i) for i, name in enumerate(names)]
            self.assertEqual(self.counted(self.record(events)), 2 ** len(names) - 1, names)

    def test_what_only_looks_alike_stays_apart(self):
        for events in (
            [generic("cpu_atom/cycles/", ATOM), generic("cpu_core/instructions/", CORE, 1)],
            [generic("cpu_core/cycles/", CORE), generic("cpu_core/cycles/", CORE)],
            [generic("cycles", ATOM), generic("cycles", CORE, flags=(FLAG_ID_ALL, FLAG_EXCLUDE_KERNEL))],
            [Event(name="cpu_atom/event=0xd0/", type=ATOM), Event(name="cpu_core/event=0xd0/", type=CORE)],
            [Event(name="cpu_atom/r1d0/", type=ATOM), Event(name="cpu_core/r1d0/", type=CORE)],
            [Event(name="l3c0/cycles/", type=8), Event(name="armv8_pmuv3/cycles/", type=9)],
        ):
            self.assertEqual(self.counted(self.record(events)), 1, events)


if __name__ == "__main__":
    harness.main()
