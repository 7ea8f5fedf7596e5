"""What a recording holds: true stacks, in a form that perf reads, and all that another host needs."""
import os
import re
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path

from record.recording_case import (
    CLOCK,
    FOREVER,
    HERE,
    MAZE,
    RecordingCase,
    count_samples,
    folded,
    told_samples,
)
from support import harness
from support.harness import UNSPOOL, need, run, unspool
from support.perfdata import EMBEDDED, SAMPLE, walk
from support.processes import wait_until
from support.scene import Elf

KALLSYMS, INNER_PID = 2, 3


def bodies(path, wanted):
    data = path.read_bytes()
    return [data[offset + 8 : offset + size] for offset, kind, size in walk(data) if kind == wanted]


def embedded(path, kind):
    """Read as docs/recording.md specifies, from a recording made with -z0."""
    records = ((struct.unpack_from("<8sHHI", body), body[16:]) for body in bodies(path, EMBEDDED))
    return [rest[: head[3]] for head, rest in records if head[:3] == (b"UNSPOOL\0", 1, kind)]


class Contents(RecordingCase):
    def test_no_options_give_true_stacks(self):
        log = unspool("record", self.maze, 100000, 3, cwd=self.here).stderr
        self.assert_true_stacks(folded(self.data))
        self.assertEqual(count_samples(self.data), told_samples(log))

    def test_perf_reads_files_and_streams_without_complaint(self):
        need("perf")
        for options in ((), ("-z0",), ("-o", "-"), ("-e", "cpu-clock,faults", "-o", "-")):
            with self.subTest(options=options):
                done = self.record(*options, self.maze, 50000, 2, text=False)
                script = ("perf", "script", "--no-demangle", "--no-inline", "-F", "comm,ip,sym,dso")
                source = ("-i", "-" if done.stdout else self.data)
                read = run(*script, *source, input=done.stdout, text=False)
                self.assertNotRegex(read.stderr.decode(), "(?i)invalid|skipping|fail|event|header")
                score = MAZE.score(read.stdout.decode())
                self.assertEqual(score.samples, told_samples(done.stderr.decode()))
                self.assertGreater(score.percent_inside("exact"), 80)

    def test_perf_finds_the_metadata(self):
        need("perf")
        self.record("-e", "faults:u,cpu-clock:u", "-c", "100000", "-g", "true")
        header = run("perf", "report", "--header-only", "-i", self.data).stdout
        for line in (
            f"arch : {os.uname().machine}",
            f"os release : {os.uname().release}",
            "-c 100000 -g true",
        ):
            self.assertIn(line, header)
        self.assertEqual(run("perf", "evlist", "-i", self.data).stdout.split(), ["faults:u", "cpu-clock:u"])

    def test_a_stream_resolves_and_keeps_the_commands_output_apart(self):
        command = ("sh", "-c", f"echo printed; exec {self.maze} 50000 1")
        recorder = self.start_recorder(*CLOCK, "-o", "-", "--", *command, stdout=subprocess.PIPE)
        self.assert_true_stacks(
            run(UNSPOOL, "folded", "--weight", "samples", "-i", "-", stdin=recorder.stdout).stdout
        )
        self.assertIn("printed\n", recorder.stderr.read())
        self.assertEqual((recorder.wait(), os.listdir(self.here)), (0, []))

    def test_snapshots_are_trimmed_and_only_cut_ones_fill_their_room(self):
        for room in (256, 65528):
            self.record(*CLOCK, "-z0", "--call-graph", f"dwarf,{room}", self.maze, 20000, 1, env={})
            samples = bodies(self.data, SAMPLE)
            self.assertTrue(samples)
            for body in samples:
                (valid,) = struct.unpack_from("<Q", body, len(body) - 8)
                kept = min(valid // 8 * 8 + 8, room)
                self.assertEqual(struct.unpack_from("<Q", body, len(body) - 16 - kept), (kept,))
                self.assertLess(kept, 32768)
            self.assertEqual("[truncated]" in folded(self.data), room == 256)

    def test_times_are_of_the_monotonic_clock(self):
        before = time.monotonic()
        self.record(*CLOCK, self.maze, 20000, 1)
        times = [float(time) for time in re.findall(r"(\d+\.\d+):", unspool("script", self.data).stdout)]
        self.assertTrue(before < min(times) <= max(times) < time.monotonic())

    def test_the_vdso_travels_along(self):
        loop = "import time\nfor _ in range(2000000): time.monotonic()"
        self.record(*CLOCK, "-z0", sys.executable, "-c", loop)
        (image,) = embedded(self.data, 1)
        start = re.search(r"(\w+)-.*\[vdso\]", Path("/proc/self/maps").read_text())[1]
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            self.assertEqual(os.pread(memory.fileno(), len(image), int(start, 16)), image)
        (self.here / "vdso").write_bytes(image)
        self.assertIn(f"{Elf(self.here / 'vdso').build_id} [vdso]", unspool("buildids", self.data).stdout)

    def need_kernel_names(self, log):
        if "user space only" in log:
            self.blame_machine("the recorder cannot sample the kernel", "-e", "cpu-clock:k")
        if not re.search(r"^0*[1-9a-f]\w* ", Path("/proc/kallsyms").read_text(), re.M):
            self.skipTest("the kernel hides its addresses")

    def test_kernel_frames_are_named_from_the_few_symbols_that_were_hit(self):
        copy = ("dd", "if=/dev/urandom", "of=/dev/null", "bs=256", "count=100000")
        log = self.record("-e", "cpu-clock", "-F", "4000", "-g", "-z0", *copy).stderr
        self.need_kernel_names(log)
        (self.here / "kallsyms").write_text(Path("/proc/kallsyms").read_text())
        alone = ("--sysroot", self.scratch())
        self.assertIn("vfs_read_[k]", folded(self.data, *alone))
        self.assertEqual(
            folded(self.data, *alone), folded(self.data, *alone, "--kallsyms", self.here / "kallsyms")
        )
        lines = b"".join(embedded(self.data, KALLSYMS)).decode().splitlines()
        self.assertLessEqual(set(lines), set((self.here / "kallsyms").read_text().splitlines()))
        self.assertLess(len(lines), 2000)

    def test_bpf_programs_are_named_whoever_loaded_them(self):
        program = self.here / "bpf_filter"
        run("gcc", "-O1", HERE / "bpf_filter.c", "-o", program)
        earlier = self.start(program, "earlier", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not earlier.stdout.readline() or "_earlier\t" not in Path("/proc/kallsyms").read_text():
            self.skipTest("BPF programs cannot be loaded, or are not compiled and listed")
        options = "-e", "cpu-clock", "-F", "4000", "-g"
        log = self.record(*options, program, "own", input="5000\n").stderr
        self.need_kernel_names(log)
        self.assertRegex(folded(self.data), r"bpf_prog_\w{16}_own_\[k\]")

        self.data.unlink()
        recorder = self.start_recorder(*options, "-z0", "-p", earlier.pid)
        earlier.stdin.write(b"1000000000\n")
        earlier.stdin.flush()
        self.wait_for_samples()
        earlier.kill()
        self.assertEqual(recorder.wait(), 0)
        self.assertRegex(folded(self.data), r"bpf_prog_\w{16}_earlier_\[k\]")

    def test_old_kernels_give_build_ids_too(self):
        for kernel in ("linux-4.19", "linux-3.14"):
            with self.subTest(kernel=kernel):
                log = self.record(*CLOCK, self.maze, 50000, 1, env=self.kernel(kernel)).stderr
                self.assertEqual("CLOCK_MONOTONIC" in log, kernel == "linux-3.14")
                self.assertIn(f"{Elf(self.maze).build_id} {self.maze}", unspool("buildids", self.data).stdout)
                self.assert_true_stacks(folded(self.data))

    def test_a_running_program_keeps_its_build_id_when_its_file_is_replaced(self):
        for name in ("maze", "libmaze.so"):
            shutil.copy(self.folder / name, self.here)
        maze = self.start_maze(program=self.here / "maze")
        os.replace(shutil.copy(shutil.which("true"), self.here), self.here / "maze")
        recorder = self.start_recorder(*CLOCK, "-p", maze.pid)
        self.wait_for_samples()
        maze.kill()
        self.assertEqual(recorder.wait(), 0)
        self.assertIn(Elf(self.maze).build_id, unspool("buildids", self.data).stdout)
        self.assert_true_stacks(folded(self.data, "--debug-dir", self.folder))

    def test_a_containers_own_pids_and_files(self):
        need("unshare")
        enter = ("unshare", "--map-root-user", "--pid", "--mount", "--fork")
        inside = self.scratch()
        script = f"mount -t tmpfs none {inside} && cp {self.folder}/*maze* {inside} && exec {inside}/maze"
        if run(*enter, "sh", "-c", f"{script} 1 1", check=False).returncode:
            self.skipTest("namespaces cannot be made here")
        command = (*enter, "sh", "-c", f"{script} {FOREVER} 1")
        recorder = self.start_recorder(*CLOCK, "-z0", "-o", "whole.data", *command)
        whole = self.here / "whole.data"
        wait_until(lambda: whole.exists() and whole.stat().st_size > 1 << 20)
        pids = [struct.unpack("<Qii", payload) for payload in embedded(whole, INNER_PID)]
        (pid,) = [pid for time, pid, inner in pids if inner == 1 and time]
        wait_until(lambda: f"{inside}/libmaze" in Path(f"/proc/{pid}/maps").read_text())

        attached = self.start_recorder(*CLOCK, "-z0", "-p", pid)
        self.wait_for_samples()
        attached.terminate()
        self.assertEqual((attached.wait(), recorder.poll()), (0, None))
        self.assertEqual(embedded(self.data, INNER_PID), [struct.pack("<Qii", 0, pid, 1)])
        self.assertIn(f"{Elf(self.maze).build_id} {inside}/maze", unspool("buildids", self.data).stdout)


if __name__ == "__main__":
    harness.main()
