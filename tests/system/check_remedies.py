"""The remedies that need an ARM kernel, or change the whole machine, followed in an arm64 guest."""
import shlex
import shutil

from doctor.remedies import FAULTS, FRAME_POINTERS, RemedyCase, follows
from support import harness
from support.harness import ROOT, compiler, run
from support.scene import Elf
from system.guest_jobs import GUEST

PERF = "perf record -q -N --no-bpf-event -e cpu-clock:u -F 1999"
# Given --call-graph fp, perf 6.12 adds the link register by itself.
BARE_CHAINS = PERF.replace("cpu-clock:u", "cpu-clock/call-graph=fp/u")
USER = """mount -t tmpfs none /etc
echo user:x:1000:1000::/tmp:/bin/sh >/etc/passwd; echo user:x:1000: >/etc/group
echo -1 >/proc/sys/kernel/perf_event_paranoid; chmod 777 /tmp
./a64 serves | busybox cat &
busybox sleep 0.2
"""
MACHINE = "record -q -N --no-bpf-event -a -e cpu-clock:u -F 1999 -g --user-regs=lr -o {} -- busybox sleep 0.1"
PROBE = """mount -t tracefs none /sys/kernel/tracing
echo 'r:returned /tmp/a64:{:#x}' >/sys/kernel/tracing/uprobe_events
echo 1 >/sys/kernel/tracing/events/uprobes/enable
"""
UNPROBE = "echo 0 >/sys/kernel/tracing/events/uprobes/enable; echo >/sys/kernel/tracing/uprobe_events\n"
SNAPSHOTS, CHAINS = "--call-graph dwarf,65528", "--call-graph fp --user-regs=lr"


class Guest(RemedyCase):
    """One boot makes all the faults, and another each cure."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.root = run(GUEST, "arm64", "--root", timeout=1500).stdout.strip()
        cls.programs = cls.folder / "programs"
        cls.programs.mkdir()
        run(ROOT / "scripts/cross-build", "recorder", "arm64", timeout=900)
        shutil.copy(ROOT / "build/static/unspool-record-arm64", cls.programs / "unspool-record")
        program = Elf(cls.build("a64", "arm64", FRAME_POINTERS))
        cls.build("thumb", "arm", "-mthumb", "-funwind-tables")
        cls.probe = PROBE.format(program.symbols["spin"] - program.start + program.offset)
        cls.faults = cls.boot(
            "faults",
            f"""{PERF} -o kernel-limit.data {CHAINS} ./a64 deep
            {BARE_CHAINS} -o no-link-register.data ./a64 leaf
            {PERF} -o frame-layout.data {CHAINS} ./thumb plain
            {PERF} -o a64.data {SNAPSHOTS} ./a64 buffer
            {PERF} -o thumb.data {SNAPSHOTS} ./thumb buffer
            {cls.probe}{PERF} -o uretprobe.data {SNAPSHOTS} ./a64 plain
            {UNPROBE}{USER}
            busybox start-stop-daemon -S -c user -x /usr/bin/perf -- {MACHINE.format("unmapped.data")}""",
        )

    @classmethod
    def build(cls, name, arch, *flags):
        run(*compiler(arch), "-O1", "-Wl,--build-id", *flags, FAULTS, "-o", cls.programs / name)
        return cls.programs / name

    @classmethod
    def boot(cls, name, script):
        """Returns the folder of the recordings that it made."""
        job = shutil.copytree(cls.programs, cls.folder / name)
        (job / "script").write_text(f"cp * /tmp; cd /tmp\n{script}\ncp *.data /job\n")
        console = run(GUEST, "arm64", job, job / "script", timeout=1500, check=False)
        assert console.returncode == 0, console.stdout + console.stderr
        return job

    def reading(self, data):
        return data, "--sysroot", self.root, "--debug-dir", self.programs

    def advice(self, name=None, **options):
        return self.consult(*self.reading(self.faults / f"{name or self.problem}.data"), **options)

    def assert_cured_by(self, script, **expected):
        job = self.boot(self.scratch().name + "-job", script)
        self.assert_cured(*self.reading(job / "perf.data"), **expected)

    @follows("kernel-limit", "sysctl-max-stack")
    def test_longer_chains(self):
        setting = self.advice().part("(sysctl .*)").replace("sysctl", "busybox sysctl -w")
        self.assert_cured_by(f"{setting}\n{PERF} {CHAINS} ./a64 deep")

    @follows("no-link-register", "user-regs record-lr")
    def test_the_link_register(self):
        remedy = self.advice()
        recorder = "./unspool-record -e cpu-clock:u -g" if remedy.commands else BARE_CHAINS
        self.assert_cured_by(f"{recorder} {shlex.join(remedy.options)} ./a64 leaf", stack=";main;reach;leaf$")

    @follows("frame-layout", "snapshots")
    def test_snapshots_of_thumb_code(self):
        self.assert_cured_by(f"{PERF} {shlex.join(self.advice().options)} ./thumb plain")

    @follows("frame-layout", "apcs-frames")
    def test_frames_that_the_kernel_can_walk(self):
        """The C library is not rebuilt, so the chain ends there."""
        self.build("apcs", "arm", *self.advice().options)
        self.assert_cured_by(f"{PERF} {CHAINS} ./apcs plain", whole=False)

    @follows("untouched-page", "stack-clash")
    def test_touching_each_page(self):
        for name, arch, *flags in ("a64", "arm64"), ("thumb", "arm", "-mthumb", "-funwind-tables"):
            self.build(f"{name}-probing", arch, *flags, *self.advice(name).options)
            self.assert_cured_by(f"{PERF} {SNAPSHOTS} ./{name}-probing buffer")

    @follows("uretprobe", "remove-probes")
    def test_removing_a_return_probe(self):
        self.assertIn("Remove", self.advice())
        self.assert_cured_by(f"{self.probe}{UNPROBE}{PERF} {SNAPSHOTS} ./a64 plain")

    @follows("unmapped", "as-root")
    def test_another_users_process(self):
        self.assertIn("as root", self.advice())
        self.assert_cured_by(f"{USER}perf {MACHINE.format('perf.data')}", share=0.5)


if __name__ == "__main__":
    harness.main()
