"""`record --off-cpu` on a program that times itself: on this machine and on real ARM kernels under QEMU,
as root and as an ordinary user."""
import os
import random
import shutil

from support import harness
from support.harness import BUILD, ROOT, compiler, parse_folded, run, unspool
from system.guest_jobs import GUEST
from waits.self_timed import ALL_WAITS, NOBODY, SLEEPS, SOURCE, Comparison, assert_within_5_percent


def prepare(folder, variants, kilobytes):
    folder.mkdir()
    for name, command in variants.items():
        run(*command, *SOURCE, "-o", folder / name)
    with open(folder / "disk", "wb") as disk:
        disk.write(random.Random(1).randbytes(kilobytes << 10))
        os.fsync(disk.fileno())


class Checks:
    """Each recording is USER-NAME.data in `self.job`, beside what its command and its recorder printed."""

    search = ()
    error_in_a_storm = 0.05
    timed_waits = ALL_WAITS

    def compare(self, name, *options):
        print(f"\n{self.job.name} {name}: {(self.job / f'{name}.log').read_text().strip()}")
        return Comparison(
            self.job / f"{name}.data", (self.job / f"{name}.out").read_text(), *self.search, *options
        )

    def assert_close(self, kind, errors):
        print(kind, " ".join(f"{name}={100 * error:+.1f}%" for name, error in errors.items()))
        assert_within_5_percent(self, errors)

    def check_all_waits(self, name):
        comparison = self.compare(name)
        self.assert_close("waits", comparison.wait_errors(self.timed_waits))
        self.assertGreater(comparison.time("live", "read_disk"), 0.95 * comparison.time("reader"))
        self.assert_close("lives", comparison.life_errors())
        return comparison

    def test_root_sees_every_wait(self):
        comparison = self.check_all_waits("root-all")
        self.assertGreater(comparison.time("compete", "[preempted]"), 0.99 * comparison.time("compete"))

    def test_a_user_sees_waits_of_10_milliseconds(self):
        comparison = self.compare("user-all")
        self.assert_close("waits", comparison.wait_errors(SLEEPS))
        self.assert_close("lives", comparison.life_errors())
        preempted = comparison.time("rival", "[unseen]", "[preempted]")
        self.assert_close("unseen", {"compete": comparison.error("compete", preempted)})

    def test_a_storm_of_switches(self):
        comparison = self.compare("root-storm")
        self.assert_close("lives", comparison.life_errors())
        (error,) = comparison.wait_errors(["sleep_short"]).values()
        print(f"waits sleep_short={100 * error:+.1f}%")
        self.assertLess(abs(error), self.error_in_a_storm)


class ThisMachine(Checks, harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.job = cls.folder / "host"
        # What a hypervisor takes to start a read is a wait by the program's clocks, so reads must be long.
        prepare(cls.job, {"timed": ["gcc", "-O2"]}, 60 << 10)
        shutil.copy(BUILD / "unspool-record", cls.job)
        cls.folder.chmod(0o755)
        cls.job.chmod(0o777)
        cls.record("root-all", 0, "all", 10, 40, "disk")
        cls.record("root-storm", 0, "storm", 400_000)
        cls.is_user_refused = cls.record("user-all", NOBODY, "all", 10, 40, "disk")

    @classmethod
    def record(cls, name, user, *arguments):
        command = "./unspool-record", "--off-cpu", "-o", f"{name}.data", "--", "./timed", *arguments
        result = run(*command, cwd=cls.job, user=user, check=not user)
        (cls.job / f"{name}.out").write_text(result.stdout)
        (cls.job / f"{name}.log").write_text(result.stderr)
        return "looking at blocked threads" not in result.stderr

    def test_a_user_sees_waits_of_10_milliseconds(self):
        if self.is_user_refused:
            self.skipTest("kernel.perf_event_paranoid is not 2")
        super().test_a_user_sees_waits_of_10_milliseconds()

    def test_sampled_switches_are_unbiased(self):
        comparison = self.compare("root-storm")
        share = comparison.time("ask_often") / (comparison.time("ask_often") + comparison.time("ask_rarely"))
        print(f"ask_often has {100 * share:.1f}% of the two places' time")
        self.assertAlmostEqual(share, 0.75, delta=0.05)


class Guest(Checks):
    # There are only ten sleeps, and a turn of the recorder on the one processor can pass for one.
    error_in_a_storm = 0.25
    # The program's clocks cannot judge a guest's reads. They take a part of each switch, and interrupts, for
    # waiting, and with a quick host that is half of a read.
    timed_waits = *SLEEPS, "compete"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.job = cls.folder / cls.arch
        # A guest may wait for each page of it, so a large file would be a storm of switches.
        prepare(cls.job, cls.variants(), 64)
        run(ROOT / "scripts/cross-build", "recorder", cls.arch, timeout=900)
        shutil.copy(ROOT / f"build/static/unspool-record-{cls.arch}", cls.job / "unspool-record")
        cls.job.chmod(0o755)
        run(GUEST, cls.arch, cls.job, ROOT / "tests/system/waits-in-guest.sh", timeout=1500)
        cls.search = ("--sysroot", run(GUEST, cls.arch, "--root").stdout.strip(), "--debug-dir", cls.job)

    def test_the_whole_machine(self):
        self.check_all_waits("root-machine")
        self.assertNotIn("lost", (self.job / "root-machine.log").read_text())

    def test_perfs_recording_of_the_tracepoint(self):
        self.check_all_waits("perf-all")

    def test_a_deadlock_shows_where_each_thread_is_stuck(self):
        for name in (f"{user}-stuck-{variant}" for user in ("root", "user") for variant in self.variants()):
            with self.subTest(name):
                text = unspool(
                    "folded", "--weight", "off-cpu", *self.search, self.job / f"{name}.data"
                ).stdout
                self.assertNotRegex(text, r"\[(incomplete|truncated|unseen)\]")
                for calls in "live;lock_forward;", "live;lock_backward;", "main;play_together;":
                    self.assertIn(calls, text)
                self.assertEqual([round(time / 5e8) for time in parse_folded(text).values()], [1, 1, 1])


class Arm64(Guest, harness.TestCase):
    arch = "arm64"

    @staticmethod
    def variants():
        return {
            "timed": [*compiler("arm64"), "-O2"],
            "timed-O0": [*compiler("arm64"), "-O0", "-mbranch-protection=standard"],
            "timed-thumb": [*compiler("arm"), "-O2", "-mthumb"],
        }


class Armhf(Guest, harness.TestCase):
    arch = "armhf"

    @staticmethod
    def variants():
        return {
            "timed": [*compiler("arm"), "-O2", "-mthumb", "-funwind-tables"],
            "timed-O0": [*compiler("arm"), "-O0", "-mthumb"],
            "timed-arm": [*compiler("arm"), "-O1", "-marm", "-fno-omit-frame-pointer", "-funwind-tables"],
        }


if __name__ == "__main__":
    harness.main()
