"""However a recording ends, what it has is kept, and the user is told."""
import fcntl
import os
import re
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

from record.recording_case import CLOCK, FOREVER, RECORDER, RecordingCase, count_samples, folded, told_samples
from support import harness
from support.harness import unspool
from support.processes import children_of, wait_until


def blocks_signal(pid, number):
    mask = re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(mask, 16) >> (number - 1) & 1


class Endings(RecordingCase):
    def test_the_commands_exit_status_is_passed_on(self):
        for script, status in (("exit 0", 0), ("exit 42", 42), ("kill -USR1 $$", 128 + signal.SIGUSR1)):
            self.assertEqual(self.record("sh", "-c", script, check=False).returncode, status)

    def test_the_command_inherits_nothing_of_the_recorders(self):
        script = "ls /proc/self/fd; ulimit -n; nice; cat; exec grep -E 'SigBlk|SigIgn' /proc/self/status"
        alone = harness.run("sh", "-c", script, input="typed\n").stdout
        self.assertEqual(self.record("sh", "-c", script, input="typed\n").stdout, alone)

    def test_closed_standard_descriptors_stay_closed_and_hold_nothing_up(self):
        check = "test ! -e /proc/self/fd/0 -a ! -e /proc/self/fd/2"
        harness.run("sh", "-c", '"$@" <&- >&- 2>&-', "-", RECORDER, "sh", "-c", check, cwd=self.here)
        maze = self.start_maze()
        harness.run("sh", "-c", '"$@" 2>&-', "-", RECORDER, "-p", maze.pid, "true", cwd=self.here)
        self.assertEqual(self.data.read_bytes()[:8], b"PERFILE2")

    def test_an_earlier_recording_becomes_old(self):
        self.data.write_text("earlier")
        self.record("true")
        self.assertEqual(sorted(os.listdir(self.here)), ["perf.data", "perf.data.old"])
        self.assertEqual((self.here / "perf.data.old").read_text(), "earlier")
        self.assertEqual(self.data.stat().st_mode & 0o777, 0o600)

    def test_a_command_that_cannot_run_leaves_it_in_place(self):
        self.data.write_text("earlier")
        for command, status in (
            ("no-such-command", 127),
            ("./missing", 127),
            ("./perf.data", 126),
            ("/", 126),
        ):
            done = self.record(command, check=False)
            self.assertEqual(done.returncode, status)
            self.assertIn(f"cannot run {command}", done.stderr)
            self.assertEqual((os.listdir(self.here), self.data.read_text()), (["perf.data"], "earlier"))

    def test_nor_does_one_that_fails_in_or_just_after_exec(self):
        self.data.write_text("earlier")
        script = self.scratch() / "script"
        for first_line in ("#!/bin/sh\r", "#!/no/interpreter", "#!/usr/bin/env no-such-interpreter"):
            for options in ((), ("--overwrite",), ("--switch-output",)):
                script.write_bytes(f"{first_line}\ntrue\n".encode())
                script.chmod(0o755)
                done = self.record(*CLOCK, *options, script, check=False)
                self.assertEqual(done.returncode, 127)
                self.assertRegex(done.stderr, "cannot run|perf.data is left as it was")
                self.assertEqual((os.listdir(self.here), self.data.read_text()), (["perf.data"], "earlier"))

    def test_a_reader_that_has_stalled_does_not_keep_it_from_ending(self):
        for shares_errors in (False, True):
            reading, writing = os.pipe()
            self.addCleanup(os.close, reading)
            self.addCleanup(os.close, writing)
            command = (RECORDER, *CLOCK, "-z0", "--call-graph=dwarf", "-o-", self.maze, FOREVER, 1)
            errors = writing if shares_errors else subprocess.PIPE
            recorder = self.start(*command, stdout=writing, stderr=errors, text=True)
            wait_until(lambda: not select.select([], [writing], [], 0)[1])
            recorder.terminate()
            if shares_errors:
                wait_until(lambda: recorder.terminate() or recorder.poll() is not None)
            else:  # the command holds this pipe too
                self.assertIn("has not taken the end of the recording", recorder.communicate(timeout=60)[1])
            self.assertEqual(recorder.wait(), 1)

    def test_a_signal_counts_while_the_first_message_waits_for_its_reader(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        self.addCleanup(os.close, writing)
        os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
        recorder = self.start(RECORDER, *CLOCK, "sleep", 1000, stderr=writing)
        wait_until(lambda: blocks_signal(recorder.pid, signal.SIGTERM))
        recorder.terminate()
        self.assertEqual(recorder.wait(timeout=60), 0)

    def test_a_command_that_is_killed_before_its_start_is_not_waited_for(self):
        os.mkfifo(self.data)  # it holds the recorder up until it has a reader
        recorder = self.start_recorder(*CLOCK, "sleep", 1000)
        wait_until(lambda: children_of(recorder.pid))
        (command,) = children_of(recorder.pid)
        os.kill(command, signal.SIGKILL)
        wait_until(lambda: "zombie" in Path(f"/proc/{command}/status").read_text())
        self.start("cat", self.data, stdout=subprocess.DEVNULL)
        self.assertIn("sleep was killed before it could start", recorder.communicate(timeout=60)[1])
        self.assertEqual(recorder.returncode, 128 + signal.SIGKILL)

    def test_a_reader_that_comes_back_gets_all_of_it(self):
        options = (*CLOCK, "-z0", "--call-graph=dwarf", "-o-")
        script = f"{self.maze} 20000 1; touch over"
        recorder = self.start(
            RECORDER, *options, "sh", "-c", script, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        wait_until((self.here / "over").exists)
        stream, log = recorder.communicate(timeout=60)
        self.data.write_bytes(stream)
        self.assertEqual((recorder.returncode, count_samples(self.data)), (0, told_samples(log.decode())))

    def test_signals_end_it_cleanly_and_the_command_too(self):
        for send, number in ((os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.kill, signal.SIGTERM)):
            with self.subTest(send=send.__name__, signal=number):
                self.data.unlink(missing_ok=True)
                recorder = self.start_recorder(*CLOCK, self.maze, FOREVER, 1)
                self.wait_for_samples()
                send(recorder.pid, number)
                log = recorder.communicate(timeout=60)[1]  # the command holds this pipe too
                self.assertEqual((recorder.returncode, count_samples(self.data)), (0, told_samples(log)))
                self.assertEqual(unspool("folded", self.data).stderr.count("\n"), 1 + ("lost" in log))

    def test_after_sigkill_the_last_samples_resolve(self):
        # Too few samples to fill any buffer: only the recorder's clock brings them to the file.
        recorder = self.start_recorder("-e", "cpu-clock:u", "-F", 300, self.maze, FOREVER, 1)
        wait_until(self.data.exists)
        moment = time.monotonic() + 0.5

        def latest():
            text = unspool("script", "-F", "time", self.data, check=False).stdout
            return [float(time) for time in re.findall(r"\d+\.\d+", text)]

        wait_until(lambda: time.sleep(0.3) or (len(times := latest()) > 100 and max(times) > moment))
        recorder.kill()
        recorder.wait()
        self.assert_true_stacks(folded(self.data))
        self.assertIn("cpu-clock:u", unspool("folded", self.data).stderr)

    def test_a_failed_write_stops_it_and_keeps_what_was_written(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

        done = self.record(*CLOCK, self.maze, FOREVER, 1, preexec_fn=limit, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write perf.data: File too large", done.stderr)
        self.assert_true_stacks(folded(self.data))
        self.assertIn("No space left", self.record("-o", "/dev/full", "true", check=False).stderr)

    def test_a_closed_pipe_stops_it_even_while_the_command_is_idle(self):
        recorder = self.start_recorder(*CLOCK, "-o", "-", "sleep", 1000, stdout=subprocess.PIPE)
        self.assertEqual(recorder.stdout.buffer.read(8), b"PERFILE2")
        recorder.stdout.close()
        self.assertIn("cannot write standard output: Broken pipe", recorder.stderr.read())
        self.assertEqual(recorder.wait(), 1)

    def test_max_size_is_a_bound_that_is_nearly_reached(self):
        for options, limit in ((("-z3",), 20 << 10), (("-z0",), 200 << 10), (("-o", "-"), 20 << 10)):
            with self.subTest(options=options):
                done = self.record(*CLOCK, *options, "--max-size", limit, self.maze, FOREVER, 1, text=False)
                if done.stdout:
                    self.data.write_bytes(done.stdout)
                self.assertTrue(0.9 * limit < self.data.stat().st_size <= limit)
                self.assertIn(b"stopped at --max-size", done.stderr)
                self.assertEqual(count_samples(self.data), told_samples(done.stderr.decode()))

    def test_lost_samples_are_told_and_recorded(self):
        script = f"kill -STOP $PPID; {self.maze} 50000 1; kill -CONT $PPID; sleep 0.3; {self.maze} 10000 1"
        log = self.record(*CLOCK, "-q", "-m", "128K", "sh", "-c", script).stderr
        lost = int(re.search(r"lost (\d+) samples.* -m", log)[1])
        self.assertRegex(
            unspool("folded", self.data).stderr.replace(",", ""), rf"\b{lost}\b.*lost|lost.*\b{lost}\b"
        )


if __name__ == "__main__":
    harness.main()
