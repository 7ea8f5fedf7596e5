"""--call-graph unwind: beside dwarf, what it keeps, whose files it trusts, and how it gives way."""
import functools
import os
import re
import shutil

from record.recording_case import CLOCK, HERE, RecordingCase, count_samples, folded, told_samples
from support import harness
from support.harness import ROOT, need, need_x86_64, parse_folded, run, unspool
from support.scene import doctor, objcopy

DWARF = ("--call-graph", "dwarf,32768")
FAULTS = ROOT / "tests/doctor/programs/faults.c"
FRAMED = r";_start;.*;main;framed;spin$"
SECRET = "a word that is only on the stack"
# Ends once the recorder has written all that came before it. It needs -z0.
CATCH_UP = "sh -c 'printf mark$$. >/proc/$$/comm; until grep -qsF mark$$. perf.data; do sleep 0.05; done'"


def told(log, pattern):
    found = re.search(pattern.replace("N", r"(\d+)"), log)
    return int(found[1]) if found else 0


class UnwindingCase(RecordingCase):
    @classmethod
    @functools.lru_cache(maxsize=None)
    def build(cls, source, *flags):
        program = cls.folder / f"program-{len(os.listdir(cls.folder))}"
        usual = "-O1", "-fomit-frame-pointer", "-fno-stack-clash-protection", "-Wl,--build-id"
        run("gcc", *usual, *flags, source, "-o", program)
        return program

    def framed(self, size, *flags):
        return self.build(HERE / "framed.c", f"-DFRAME={size}", *flags)

    def share(self, pattern, *options, leaf="spin"):
        """Of the samples in `leaf`, those whose stack matches."""
        stacks = {s: n for s, n in parse_folded(folded(self.data, *options)).items() if re.match(leaf, s[-1])}
        self.assertGreater(sum(stacks.values()), 10)
        return sum(n for s, n in stacks.items() if re.search(pattern, ";".join(s))) / sum(stacks.values())

    def assert_reaches_root(self, comm):
        report = doctor("--comm", comm, self.data)
        self.assertGreater(report["ends"]["root"], max(10, 0.9 * report["stacks"]))

    def need_exact_losses(self):
        if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
            self.skipTest("the kernel does not tell what it lost")


class BesideDwarf(UnwindingCase):
    def test_doctor_finds_the_same_ends_and_sources(self):
        reports = []
        for options in (), DWARF:
            self.record(*CLOCK, *options, self.maze, 100000, 1)
            reports.append(doctor(self.data))
        for report in reports:
            self.assertGreaterEqual(report["ends"]["root"], 0.9 * report["stacks"])
            self.assertEqual(report["frames_via"]["sample"], report["stacks"])
            self.assertGreater(report["frames_via"]["cfi"], 5 * report["stacks"])
            self.assertNotIn("chain", report["frames_via"])

    def test_perf_shows_the_same_stacks(self):
        """Also those that are cut, and those that came with their snapshot."""
        need_x86_64()
        faults = self.build(FAULTS, "-fno-asynchronous-unwind-tables")
        script = f"{self.maze} 10000 2; {faults} long; {faults} huge"
        self.assertIn("kept", self.record(*CLOCK, "sh", "-c", script).stderr)
        ours = unspool("script", "--no-inline", "-F", "tid,ip,dso", self.data).stdout
        wanted = [re.findall(r"(\w+) \((/.*|\[vdso\])\)", sample) for sample in ours.strip().split("\n\n")]
        for perf in {"perf", os.environ.get("PERF", "perf")}:
            need(perf)
            theirs = run(perf, "script", "--no-inline", "-F", "tid,ip,sym,dso", "-i", self.data).stdout
            found = [
                re.findall(r"(\w+) \S+ \((/.*|\[vdso\])\)", sample) for sample in theirs.strip().split("\n\n")
            ]
            # perf shows offsets into files, which differ from addresses by whole pages.
            for pair in zip(found, wanted, strict=True):
                self.assertEqual(*([(at[-3:], file) for at, file in stack] for stack in pair))
            ends = doctor(self.data)["ends"]
            self.assertEqual(theirs.count("[truncated] ("), ends["truncated"])
            self.assertEqual(theirs.count("[incomplete] ("), len(found) - ends["root"] - ends["truncated"])

    def test_a_table_that_only_the_host_has_mends_the_stack(self):
        need_x86_64()
        full = self.build(FAULTS, "-fno-asynchronous-unwind-tables", "-g")
        stripped = objcopy(full, self.here / "stripped", "--strip-debug")
        for options in (), DWARF:
            self.record(*CLOCK, *options, stripped, "long")
            self.assertEqual(self.share(r";\[incomplete\];"), 1)
            self.assertEqual(self.share(";_start;.*;main;reach;", "--debug-dir", full), 1)
            unspool("archive", "--debug-dir", full, self.data, "-o", self.here / "archive")
            self.assertEqual(folded(self.here / "archive"), folded(self.data, "--debug-dir", full))

    def test_stitching_needs_no_snapshot_and_still_holds_back_at_two_paths(self):
        program = self.build(ROOT / "tests/resolve/programs/two_paths.c")
        self.record(*CLOCK, "--call-graph", "unwind,8192", "--keep-snapshots", 0, program)
        self.assertEqual(self.share("truncated", leaf="lone_leaf"), 1)
        self.assertEqual(self.share(";_start;.*;main;alone;middle", "--stitch", leaf="lone_leaf"), 1)
        self.assertEqual(self.share(r"^[^;]*;\[truncated\]", "--stitch", leaf="(first|second)_leaf"), 1)

    def test_generated_code_has_its_callers_in_prologues_too(self):
        need_x86_64()
        program = self.build(ROOT / "tests/jit/programs/chain.c")
        self.record("-e", "cpu-clock:u", "-F", 10000, "--call-graph", "unwind,4096", program)
        self.assertEqual(self.share(";main;jit_0(;jit_1(;jit_2)?)?$", leaf="jit_"), 1)

    def test_a_host_without_the_files_keeps_what_the_recorder_found(self):
        need_x86_64()
        program = shutil.copy(self.build(FAULTS, "-fno-asynchronous-unwind-tables"), self.here / "gone")
        self.record(*CLOCK, program, "long")
        before = unspool("script", "--no-inline", "-F", "tid,ip", self.data).stdout
        os.unlink(program)
        self.assertEqual(unspool("script", "--no-inline", "-F", "tid,ip", self.data).stdout, before)


class StackBytes(UnwindingCase):
    def stack_bytes(self, *arguments):
        """How often the secret is in the recording, and what the recorder said."""
        log = self.record(*CLOCK, "-z0", *arguments, env={"SECRET": SECRET}).stderr
        return self.data.read_bytes().count(SECRET.encode()), log

    def test_whole_stacks_leave_none(self):
        self.assertEqual(self.stack_bytes(self.framed(1000, "-static"), 50)[0], 0)
        self.assertGreater(self.stack_bytes(*DWARF, self.framed(1000, "-static"), 50)[0], 10)

    def test_the_budget_bounds_them_and_zero_keeps_none(self):
        need_x86_64()
        command = self.framed(1000, "-DLONG", "-fno-asynchronous-unwind-tables"), 50
        secrets, log = self.stack_bytes(*command)
        self.assertTrue(secrets >= told(log, "kept N") / 2 > 5, log)
        self.assertEqual(self.stack_bytes("--keep-snapshots", 0, *command)[0], 0)
        bare_size = self.data.stat().st_size
        secrets, log = self.stack_bytes("--keep-snapshots", f"{4096 // os.cpu_count()}", *command)
        self.assertTrue(secrets and told(log, "N more snapshots did not fit"), log)
        self.assertLess(self.data.stat().st_size, 2 * bare_size + 60 * 4096)

    def test_dwarf_does_not_pretend_to_keep_none(self):
        self.assertEqual(self.record(*DWARF, "--keep-snapshots", 0, "true", check=False).returncode, 2)

    def test_an_untouched_page_is_read_from_outside(self):
        scope = "/proc/sys/kernel/yama/ptrace_scope"
        if os.path.exists(scope) and int(run("cat", scope).stdout) > (2 if os.geteuid() == 0 else 1):
            self.skipTest("no task may be traced")
        self.record(*CLOCK, *DWARF, self.framed(20000, "-static", "-DUNTOUCHED=1"), 30)
        self.assertEqual(self.share(FRAMED), 0)
        self.record(*CLOCK, self.framed(20000, "-static", "-DUNTOUCHED=2"), 30)
        self.assertEqual(self.share(FRAMED), 1)


class HeldUp(UnwindingCase):
    def record_while_busy(self, *arguments):
        """Nothing is unwound until the command removes the file "busy". It shares one processor with the
        recorder, so that load on another cannot hold up the draining of the rings while the command runs on.
        """
        processor = {max(os.sched_getaffinity(0))}
        (self.here / "busy").touch()
        pinned = {"preexec_fn": lambda: os.sched_setaffinity(0, processor)}
        return self.record(*arguments, env=self.preloading("busy_unwinder"), **pinned).stderr

    def test_a_file_that_was_replaced_before_its_samples_are_unwound_is_not_used(self):
        for flags in (), ("-Wl,--build-id=none",):
            first, second = self.framed(1000, *flags), self.framed(3000, *flags)
            for replace in (f"cp {second} app", f"rm app; cp {second} app", ": >app"):
                with self.subTest(flags=flags, replace=replace):
                    shutil.copy(first, self.here / "app")
                    log = self.record_while_busy(*CLOCK, "sh", "-c", f"./app 30; {replace}; rm busy")
                    self.assertGreater(told(log, "kept N"), 10)
                    root = self.scratch()
                    (root / self.here.relative_to("/")).mkdir(parents=True)
                    shutil.copy(first, f"{root}{self.here}/app")
                    self.assertEqual(self.share(FRAMED, "--sysroot", root, "--sysroot", "/"), 1)

    def test_a_file_that_is_written_over_while_in_use_is_read_anew(self):
        """Without build-ids, both programs are the same to the kernel."""
        first, second = (self.framed(size, "-Wl,--build-id=none") for size in (1000, 3000))
        script = f"for each in {first} {second}; do cp $each app; sleep 0.05; ./app 50; {CATCH_UP}; done"
        self.record(*CLOCK, "-z0", "--keep-snapshots", 0, "sh", "-ec", script)
        self.assert_reaches_root("app")

    def test_a_path_means_what_it_does_to_the_process(self):
        if run("unshare", "-rm", "mount", "--bind", "/etc", "/etc", check=False).returncode:
            self.skipTest("no mount namespace can be made")
        inner, outer = (self.framed(size, "-Wl,--build-id=none") for size in (1000, 3000))
        shutil.copy(outer, self.here / "app")
        command = "unshare", "-rm", "sh", "-ec", f"mount --bind {inner} app; sleep 0.05; ./app 50"
        self.record(*CLOCK, "-z0", "--keep-snapshots", 0, *command, env={**os.environ, "AFTER": CATCH_UP})
        self.assert_reaches_root("app")

    def test_overload_gives_way_in_order_and_counts_every_sample(self):
        need_x86_64()
        self.need_exact_losses()
        faults, obscure, mappings = 4000, 20, 40
        sizes = f"-DFAULTS={faults}", f"-DOBSCURE_FAULTS={obscure}", f"-DMAPPINGS={mappings}"
        flood = self.build(HERE / "flood.c", "-static", "-fno-asynchronous-unwind-tables", *sizes)
        (self.here / "mapped").write_bytes(bytes(4096))
        log = self.record_while_busy("-e", "page-faults:u", "-c", 1, "-z0", flood)

        lost, cut = told(log, "lost N samples"), told(log, "cut N snapshots")
        self.assertEqual((doctor(self.data)["lost"], count_samples(self.data)), (lost, told_samples(log)))
        self.assertIn(told_samples(log) + lost - faults, range(100), log)  # a few more are the start's
        self.assertGreater(lost, faults / 4)
        self.assertGreater(told(log, "N more snapshots did not fit"), told(log, "kept N"))
        self.assertIn("snapshot-not-kept", str(doctor(self.data)["findings"]))

        samples = unspool("script", "--no-inline", "-F", "tid,ip,sym", self.data).stdout.split("\n\n")
        kinds = "".join(
            "w" if " main" in each else "c" for each in samples if re.search("fault\n.* deep", each)
        )
        self.assertRegex(kinds, "^w{100,}c{100,}")
        self.assertIn(cut - kinds.count("c"), range(10))
        # Most came while samples were dropped. The kernel may have lost a few.
        found = self.data.read_bytes().count(b"/mapped\0")
        self.assertGreaterEqual(found, max(mappings - told(log, "lost N other"), 30))

    def test_other_lost_records_are_counted_apart(self):
        self.need_exact_losses()
        script = "kill -STOP $PPID; for i in $(seq 100); do /bin/true; done; kill -CONT $PPID"
        log = self.record("-e", "major-faults:u", "-c", 10**9, "-g", "-m", 1, "sh", "-c", script).stderr
        self.assertEqual(told(log, "lost N sample"), 0)
        others = told(log, "lost N other records")
        self.assertGreater(others, 100)
        self.assertIn(
            f"{others} records other than samples", unspool("buildids", self.data, check=False).stderr
        )


class LongRuns(UnwindingCase):
    def test_a_process_outlasts_the_forgetting_of_many_programs(self):
        program = self.framed(1000, "-static")
        for number in range(1200):
            os.link(program, self.here / f"p{number}")
        lasting = self.framed(3000)
        before = f"for each in ./p[0-9]*; do $each 0; done; {CATCH_UP}"
        self.record(*CLOCK, "-z0", "--keep-snapshots", 0, lasting, 30, env={**os.environ, "BEFORE": before})
        self.assertEqual(self.share(FRAMED, "--comm", lasting.name), 1)


if __name__ == "__main__":
    harness.main()
