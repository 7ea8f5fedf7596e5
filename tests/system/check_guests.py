"""Records stripped programs on ARM and RISC-V kernels under QEMU, and judges their stacks on the host."""
import functools
import itertools
import re

from support import harness
from support.harness import parse_folded, run, unspool
from system.guest_jobs import GUEST, MAZE, run_guests

NATIVE = {"arm64": "a64", "armhf": "thumb", "riscv64": "rv"}


@functools.lru_cache(maxsize=None)
def sysroot(arch):
    return run(GUEST, arch, "--root").stdout.strip()


def share(stacks, wanted):
    return 100 * sum(count for stack, count in stacks.items() if wanted(stack)) / sum(stacks.values())


IN_LOADER = re.compile(r"^[^;]*;(\[ld-linux|_start;_dl_start).*\n", re.M)  # whole stacks, from its entry


class Guests(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run_guests(cls.folder)

    def log(self, arch, name, status=0):
        log = (self.folder / arch / f"{name}.log").read_text()
        self.assertEqual(int((self.folder / arch / f"{name}.status").read_text()), status, log)
        return log

    def folded(self, arch, name, *options):
        search = ("--sysroot", sysroot(arch), "--debug-dir", self.folder / "symbols")
        recording = self.folder / arch / f"{name}.data"
        return unspool("folded", "--weight", "samples", "--no-inline", *search, *options, recording).stdout

    def assert_true_stacks(self, arch, name, comm, least_exact=96, status=0):
        """Start-up is not in the maze, and counts as short. The loader's part is left out: on two emulated
        processors it takes from 1% to 20% of these brief runs."""
        with self.subTest(arch=arch, recording=name, comm=comm):
            self.assertNotRegex(self.log(arch, name, status), r"lost .* \(\d\d")  # a tenth or more
            score = MAZE.score(IN_LOADER.sub("", self.folded(arch, name, "--comm", comm)))
            print(f"\n{arch} {name} {comm}: {score}", end=" ")
            self.assertGreater(score.samples, 150)
            self.assertGreaterEqual(score.percent("exact"), least_exact)
            self.assertLessEqual(score.percent("wrong"), 0.1, score.wrong_stacks)

    def test_no_options_give_true_stacks(self):
        for arch in NATIVE:
            self.assert_true_stacks(arch, "defaults", NATIVE[arch], 98)
            score = MAZE.score(self.folded(arch, "defaults", "--comm", NATIVE[arch]))
            self.assertGreaterEqual(score.percent_inside("exact"), 99)

    def test_a_debug_frame_on_the_host_gives_as_much_as_with_snapshots(self):
        for arch, mode in itertools.product(NATIVE, ("unwind", "dwarf")):
            self.assert_true_stacks(arch, f"bare-{mode}", f"{NATIVE[arch]}bare", 99)
            with self.subTest(arch=arch, mode=mode):
                stacks = parse_folded(self.folded(arch, f"long-{mode}"))
                spinning = {stack: count for stack, count in stacks.items() if "spin" in stack}
                whole = share(
                    spinning, lambda stack: stack[1] == "_start" and ";main;framed;" in ";".join(stack)
                )
                self.assertEqual(whole, 100, spinning)
        for arch in NATIVE:  # the board alone could not have finished those
            log = self.log(arch, "long-unwind")
            written, kept = (int(re.search(rf"{verb} (\d+)", log)[1]) for verb in ("wrote", "kept"))
            self.assertGreater(kept, max(0.9 * written, 30), log)

    def test_the_clock_is_not_asked_for_vector_registers(self):
        self.assert_true_stacks("arm64", "clock", "a64")

    def test_chains_are_repaired_from_the_link_register(self):
        self.assert_true_stacks("arm64", "chains", "a64fp")
        # On 32-bit ARM the kernel's walk ends in libc, which has no APCS frames.
        self.assert_true_stacks("armhf", "chains", "apcs", 20)
        self.assert_true_stacks("arm64", "compat-chains", "apcs", 20)
        # A RISC-V kernel replaces the first caller with ra, and cannot pass gcc's leaves or libc.
        self.assert_true_stacks("riscv64", "chains", "rvfp", 5)

    def test_32_and_64_bits_in_any_mixture(self):
        self.assert_true_stacks("arm64", "compat", "thumb")
        self.assert_true_stacks("arm64", "narrow-recorder", "a64")

    def test_debians_own_programs_reach_their_root(self):
        for arch in NATIVE:
            for name in ("sqlite", "xz"):
                with self.subTest(arch=arch, program=name):
                    stacks = parse_folded(self.folded(arch, name))
                    whole = share(stacks, lambda stack: stack[1] not in ("[incomplete]", "[truncated]"))
                    print(f"\n{arch} {name}: samples={sum(stacks.values())} whole={whole:.2f}", end=" ")
                    self.assertGreaterEqual(whole, 99)

    def test_the_whole_machine(self):
        for arch, comm in (
            ("arm64", "a64"),
            ("arm64", "thumb"),
            ("armhf", "thumb"),
            ("riscv64", "rv"),
            ("riscv64", "rvbare"),
        ):
            self.assert_true_stacks(arch, "machine", comm)

    def test_the_kernel_and_its_modules_are_named_from_the_recording_alone(self):
        for arch in NATIVE:
            with self.subTest(arch=arch):
                recording = self.folder / arch / "module.data"
                stacks = parse_folded(unspool("folded", "--sysroot", self.scratch(), recording).stdout)
                frames = {frame for stack in stacks for frame in stack}
                self.assertEqual({"vfs_read_[k]", "p9_client_rpc_[k]", "bm_status_read_[k]"} - frames, set())
                unnamed = share(
                    stacks, lambda stack: stack[-1].startswith("[") and stack[-1].endswith("_[k]")
                )
                self.assertLess(unnamed, 1)

    def test_processors_that_are_left_out_or_offline(self):
        self.assert_true_stacks("arm64", "one-cpu", "a64")
        self.assertEqual(self.folded("arm64", "one-cpu"), self.folded("arm64", "one-cpu", "--cpu", "1"))
        self.assert_true_stacks("arm64", "offline", "a64")
        self.assert_true_stacks("arm64", "comes-online", "a64")
        self.assertIn("processor 1 is offline", self.log("arm64", "offline-named", 1))

    def test_a_full_disk_leaves_samples_that_resolve(self):
        for arch in NATIVE:
            self.assertIn("No space left on device", self.log(arch, "full", 1))
            self.assert_true_stacks(arch, "full", NATIVE[arch], 90, status=1)

    def test_a_user_gets_user_space_in_smaller_rings(self):
        for arch in NATIVE:
            self.assertRegex(self.log(arch, "user"), "user space only.*perf_event_paranoid=1")
            self.assert_true_stacks(arch, "user", NATIVE[arch])
            self.assertIn("kernel.kptr_restrict", self.log(arch, "user-hidden"))

    def test_refusals_name_the_setting(self):
        for arch in NATIVE:
            for name, remedy in (
                ("forbidden", "sysctl kernel.perf_event_paranoid=2"),
                ("user-kernel", "sysctl kernel.perf_event_paranoid=1"),
                ("user-machine", "sysctl kernel.perf_event_paranoid=0"),
                ("user-other", "as root"),
                ("user-rings", "kernel.perf_event_mlock_kb"),
            ):
                with self.subTest(arch=arch, recording=name):
                    self.assertIn(remedy, self.log(arch, name, 1))


if __name__ == "__main__":
    harness.main()
