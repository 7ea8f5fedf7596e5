"""`record --off-cpu` on a program that times itself: on this machine and on real ARM kernels under QEMU,
as root and as an ordinary user."""
import os
import random
import shutil

from support import harness
from support.harness import BUILD, ROOT, compiler, parse_folded, run, unspool
from system.guest_jobs import GUEST
from waits.self_timed import ALL_WAITS, NOBODY, SLEEPS, SOURCE, Comparison, assert_within_5_percent


def prepare(folder, variants, megabytes=4):
    folder.mkdir()
    for name, command in variants.items():
        run(*command, *SOURCE, "-o", folder / name)
    with open(folder / "disk", "wb") as disk:
        disk.write(random.Random(1).randbytes(megabytes << 20))
        os.fsync(disk.fileno())


class Checks:
    """Each recording is USER-NAME.data in `self.job`, beside what its command and its recorder printed."""

    search = ()

    def compare(self, name, *options):
        print(f"\n{self.job.name} {name}: {(self.job / f'{name}.log').read_text().strip()}")
        return Comparison(
            self.job / f"{name}.data", (self.job / f"{name}.out").read_text(), *self.search, *options
        )

    def assert_close(self, kind, errors):
        print(kind, " ".join(f"{name}={100 * error:+.1f}%" for name, error in errors.items()))
        assert_within_5_percent(self, errors)

    def test_root_sees_every_wait(self):
        comparison = self.compare("root-all")
        self.assert_close("waits", comparison.wait_errors(ALL_WAITS))
        self.assert_close("lives", comparison.life_errors())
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
        self.assert_close("waits", comparison.wait_errors(["sleep_short"]))


class ThisMachine(Checks, harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.job = cls.folder / "host"
        # What a hypervisor takes to start a read is a wait by the program's clocks, so reads must be long.
        prepare(cls.job, {"timed": ["gcc", "-O2"]}, 60)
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
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.job = cls.folder / cls.arch
        prepare(cls.job, cls.variants())
        run(ROOT / "scripts/cross-build", "recorder", cls.arch, timeout=900)
        shutil.copy(ROOT / f"build/static/unspool-record-{cls.arch}", cls.job / "unspool-record")
        cls.job.chmod(0o755)
        run(GUEST, cls.arch, cls.job, ROOT / "tests/system/waits-in-guest.sh", timeout=1500)
        cls.search = ("--sysroot", run(GUEST, cls.arch, "--root").stdout.strip(), "--debug-dir", cls.job)

    def check_costly(self, name):
        """The kernel stops a thread's clock before it records the switch, and a read is many short waits."""
        comparison = self.compare(name)
        errors = comparison.wait_errors(ALL_WAITS)
        self.assertLess(abs(errors.pop("read_disk")), 0.1)
        self.assert_close("waits", errors)
        self.assert_close("lives", comparison.life_errors())

    def test_the_whole_machine(self):
        self.check_costly("root-machine")

    def test_perfs_recording_of_the_tracepoint(self):
        self.check_costly("perf-all")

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
