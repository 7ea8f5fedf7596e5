"""What is built for other machines is small enough, and gives under qemu-user what the host's build gives."""
from support import harness
from support.harness import ROOT, run, unspool
from system.guest_jobs import MAZE

CROSS_BUILD = ROOT / "scripts/cross-build"
EMULATORS = {"arm64": "qemu-aarch64", "armhf": "qemu-arm"}
COMMANDS = (("folded",), ("script",), ("report",), ("buildids",), ("export", "--format", "speedscope"))


class CrossBuilds(harness.TestCase):
    def test_the_recorders_are_static_and_at_most_1_mb(self):
        run(CROSS_BUILD, "recorder", timeout=900)
        machines = {
            "armhf": "ARM",
            "arm64": "AArch64",
            "x86-64": "X86-64",
            "riscv64": "RISC-V",
            "i386": "80386",
        }
        for arch, machine in machines.items():
            with self.subTest(arch=arch):
                recorder = ROOT / f"build/static/unspool-record-{arch}"
                self.assertLessEqual(recorder.stat().st_size, 1_000_000)
                headers = run("readelf", "--file-header", "--segments", recorder).stdout
                self.assertRegex(headers, rf"Machine:.* {machine}\n")
                self.assertNotRegex(headers, "INTERP|DYNAMIC")

    def recordings(self):
        yield ("--sysroot", ROOT / "examples/board", ROOT / "examples/cards.data")
        maze, recording = MAZE.build(self.folder, ["gcc", "-O2", "-g"]), self.folder / "maze.data"
        unspool("record", "-F", 4000, "-o", recording, maze, 100000, 2)
        yield (recording,)

    def test_unspool_for_arm_gives_the_hosts_output(self):
        run(CROSS_BUILD, "unspool", timeout=1800)
        for source in self.recordings():
            for command in COMMANDS:
                expected = unspool(*command, *source).stdout
                for arch, emulator in EMULATORS.items():
                    with self.subTest(arch=arch, command=command, recording=source[-1].name):
                        build = ROOT / f"build/cross/unspool-{arch}"
                        done = run(emulator, "-L", build / "root", build / "unspool", *command, *source)
                        self.assertTrue(done.stdout == expected, done.stderr)


if __name__ == "__main__":
    harness.main()
