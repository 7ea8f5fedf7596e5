"""`record --ssh`, with a stand-in for ssh. tests/system/check_ssh.py has a real server."""
import os
import shutil
import signal
import subprocess

from record.recording_case import CLOCK, FOREVER, MAZE, RECORDER, count_samples, told_samples
from record.ssh_case import HOST, SshCase
from support import harness
from support.harness import UNSPOOL, need_perf, parse_folded, run
from support.maze import Maze
from support.processes import wait_until
from support.scene import Elf

ROUNDS = 20000
ENDLESS = ("./maze", FOREVER, 1)


class Recording(SshCase):
    def entries(self):
        return sorted(path.parent.parent.name for path in self.cache.glob("[!.]*/**/elf"))

    def test_one_command_gives_true_stacks_and_leaves_nothing(self):
        self.need_separate_board()
        done = self.ssh(*CLOCK, "./maze", ROUNDS, 1)
        self.assertIn("fetched 2 binaries", done.stderr)  # the host has libc
        self.assertEqual(sorted(os.listdir(self.board)), ["libmaze.so", "maze"])
        self.assertEqual([words[-3:] for words in self.logins()], [[HOST, "exec", "sh"]])
        self.await_empty_board()
        self.assert_true_stacks(self.folded())
        self.assertEqual(told_samples(done.stderr), count_samples(self.data))
        self.assertIn("libc.so.6", self.entries())

        self.assertNotIn("fetched", self.ssh(*CLOCK, "./maze", ROUNDS, 1).stderr)
        need_perf()
        script = ("script", "--no-demangle", "--no-inline", "-F", "comm,ip,sym,dso", "-i", self.data)
        self.assert_true_stacks(run("perf", "--buildid-dir", self.cache, *script).stdout)

    def test_top_names_what_only_the_board_has(self):
        self.need_separate_board()
        command = (
            UNSPOOL,
            "top",
            "--ssh",
            HOST,
            *CLOCK,
            "--window=999",
            "--symbols=main",
            "./maze",
            ROUNDS,
            1,
        )
        table = run(*command, cwd=self.here, env=self.env, stdin=subprocess.DEVNULL).stdout
        self.assertRegex(table, r"maze +maze +main\n")
        self.await_empty_board()

    def test_a_stream_is_held_until_its_binaries_are_here(self):
        self.need_separate_board()
        words = [
            UNSPOOL,
            "record",
            "--ssh",
            HOST,
            *CLOCK,
            "-o",
            "-",
            "sh",
            "-c",
            f"echo up; ./maze {ROUNDS} 1",
        ]
        recorder = self.start(*words, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        reader = (UNSPOOL, "folded", "--weight", "samples", "--no-inline", "-")
        self.assert_true_stacks(run(*reader, stdin=recorder.stdout, env=self.env).stdout)
        self.assertIn(b"up\n", recorder.stderr.read())

    def test_each_recording_keeps_its_own_build_of_a_file_without_build_id(self):
        mazes = {"first": MAZE, "second": Maze(6)}
        for name, maze in mazes.items():
            built = maze.build(self.scratch(), ["gcc", "-O1"]).parent
            for file in ("maze", "libmaze.so"):
                run("objcopy", "--remove-section=.note.gnu.build-id", built / file)
                shutil.copy(built / file, self.board)  # in place, so the inode stays
            self.assertIn("fetched 2 binaries", self.ssh(*CLOCK, "-o", name, "./maze", ROUNDS, 1).stderr)
        self.assertNotIn("fetched", self.ssh(*CLOCK, "./maze", ROUNDS, 1).stderr)
        shutil.rmtree(self.board)
        for name, maze in {**mazes, "perf.data": mazes["second"]}.items():
            score = maze.score(self.folded(self.here / name))
            self.assertGreaterEqual(score.percent_inside("exact"), 99, (name, score))

        # They count towards the limit like any entry, and their links go with them.
        self.board.mkdir()
        for entry in self.cache.glob("**/libc.so.6"):
            shutil.rmtree(entry)
        limit = os.path.getsize(shutil.which("dash")) + 1000
        self.ssh("--buildid-all", f"--buildid-cache={limit}B", "-e", "dummy:u", "dash", "-c", ":")
        self.assertEqual((self.entries(), os.listdir(self.cache / ".without-id")), (["dash"], []))

    def test_a_program_that_was_replaced_is_taken_from_its_process(self):
        maze = self.start_maze(program=self.board / "maze")
        (self.board / "maze").unlink()
        (self.board / "maze").write_text("the next release")
        self.env["UNSHARE"] = ""
        recorder = self.start_ssh(*CLOCK, "-p", maze.pid)
        self.wait_for_samples()
        os.killpg(recorder.pid, signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)
        self.assertIsNone(maze.poll())
        self.end(maze)
        self.assertEqual(Elf(next(self.cache.glob("**/maze/*/elf"))).build_id, Elf(self.maze).build_id)

    def test_fetching_can_be_declined_and_is_bounded(self):
        self.need_separate_board()
        self.ssh("-N", *CLOCK, "./maze", ROUNDS // 4, 1)
        self.assertFalse(self.cache.exists())
        log = self.ssh("--buildid-cache=4K", *CLOCK, "./maze", ROUNDS // 4, 1).stderr
        self.assertRegex(log, "cannot fetch /tmp/maze: .*--buildid-cache=SIZE")
        self.assertEqual(self.entries(), [])

    def test_a_flight_recorder_keeps_its_window_on_the_host(self):
        recorder = self.start_ssh(*CLOCK, "--overwrite=64K", "--switch-output=1s", *ENDLESS)
        while "wrote" not in (line := recorder.stderr.readline()) or told_samples(line) < 50:
            self.assertTrue(line)
        os.killpg(recorder.pid, signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)
        self.assert_true_stacks(self.folded(self.here / line.split()[-1]))


class Command(SshCase):
    def test_arguments_arrive_as_typed(self):
        words = [
            "",
            " ",
            "a  b",
            "$HOME",
            "`id`",
            "'",
            '"',
            "\\",
            "*",
            "~",
            "a\nb",
            ";",
            "--ssh",
            "é",
            "\udcff",
        ]
        self.env["LOGIN"] = "echo Welcome; printf 'no end of line'"
        self.assertEqual(self.ssh("-N", "printf", "%s|", *words).stdout, "|".join(words) + "|")

    def test_input_outputs_and_status_are_the_commands(self):
        data = bytes(range(256)) * 4000
        done = self.ssh("-N", "sh", "-c", "cat; echo oops >&2; exit 7", input=data, text=False, check=False)
        self.assertEqual((done.returncode, done.stdout), (7, data))
        self.assertRegex(done.stderr.decode(), r"oops\n(.|\n)*wrote")

    def test_it_inherits_no_descriptor(self):
        self.assertEqual(self.ssh("-N", "ls", "/proc/self/fd").stdout.split(), ["0", "1", "2", "3"])


class Endings(SshCase):
    # One child ignores signals, and one has a process group of its own.
    FAMILY = (
        "sh",
        "-c",
        f"(trap '' INT TERM HUP; exec sleep 999) & timeout 999 sleep 999 & ./maze {FOREVER} 1",
    )

    def start_family(self):
        recorder = self.start_ssh(*CLOCK, *self.FAMILY)
        wait_until(lambda: self.board_processes().count("sleep") == 2)
        wait_until(lambda: self.data.exists() and self.samples_so_far() > 100)
        return recorder

    def samples_so_far(self):
        size = self.data.stat().st_size
        wait_until(lambda: self.data.stat().st_size > size)
        return sum(
            parse_folded(
                run(UNSPOOL, "folded", "--weight", "samples", self.data, check=False).stdout
            ).values()
        )

    def test_ctrl_c_ends_both_sides(self):
        recorder = self.start_family()
        os.killpg(recorder.pid, signal.SIGINT)
        log = recorder.stderr.read()
        self.assertEqual(recorder.wait(), 0, log)
        self.await_empty_board()
        self.assertEqual(told_samples(log), count_samples(self.data))
        self.assert_true_stacks(self.folded())

    def test_a_dropped_link_leaves_a_whole_file_and_no_process(self):
        recorder = self.start_family()
        os.kill(int(self.logins()[0][0]), signal.SIGKILL)
        self.assertEqual(recorder.wait(), 1)
        self.await_empty_board()
        log = recorder.stderr.read()
        self.assertIn(f"the link to {HOST} was lost", log)
        self.assertEqual(told_samples(log), count_samples(self.data))
        self.assertGreater(told_samples(log), 100)
        self.assertNotIn("cut short", run(UNSPOOL, "folded", self.data).stderr)
        self.assertEqual(sorted(os.listdir(self.board)), ["libmaze.so", "maze"])

    def test_a_killed_host_leaves_no_process(self):
        self.start_family().kill()
        self.await_empty_board()


class Refusals(SshCase):
    def setUp(self):
        super().setUp()
        self.data.write_text("earlier")
        self.env["UNSHARE"] = ""  # the board is to see the tools

    def script(self, name, text):
        (self.tools / name).unlink(missing_ok=True)
        (self.tools / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.tools / name).chmod(0o755)

    def assert_refused(self, message, *arguments, status=1):
        done = self.ssh(*(arguments or ["true"]), check=False)
        self.assertRegex(done.stderr, message)
        self.assertEqual(done.returncode, status)
        self.assertEqual((os.listdir(self.here), self.data.read_text()), (["perf.data"], "earlier"))

    def test_ssh_fails_or_is_missing(self):
        self.script("ssh", "echo 'Permission denied (publickey).' >&2; exit 255")
        self.assert_refused(f"Permission denied(.|\n)*ssh to {HOST} ended")
        self.script("ssh", "echo This account is currently not available.")
        self.assert_refused("gives no shell, and says: This account")
        self.env["PATH"] = str(self.board)
        self.assert_refused("cannot run ssh: No such file")

    def test_the_recorder_is_chosen_by_the_boards_machine(self):
        self.script("uname", "echo mips")
        self.assert_refused("'mips', for which unspool has no recorder")
        self.script("uname", "echo armv8l")
        self.assert_refused("needs unspool-record-arm64, which is not installed")
        (self.tools / "unspool-record-arm64").write_bytes(b"\x7fELF" + bytes(60))
        self.assert_refused("unspool-record-arm64 does not run on")
        (self.tools / "unspool-record-armhf").symlink_to(RECORDER)
        self.assertIn("wrote", self.ssh("-N", "true").stderr)

    def test_the_boards_refusals_come_home(self):
        self.assert_refused("missing: No such file", "./missing", status=127)
        self.assert_refused("bogus", "-e", "bogus", "true", status=2)

    def test_a_board_that_sends_nonsense(self):
        self.script("uname", "echo armv7l")
        for sent, message in (
            ("echo this is no packet at all", "carried what is not the recorder's"),
            (r"printf '\7\0\0\0\20\0\0\0not a recording.'", "sent what is no recording"),
        ):
            self.script("unspool-record-armhf", f"head -c 1 | grep -qa '' || exit 0; {sent}")
            self.assert_refused(message)

    def test_options_that_cannot_work(self):
        self.assert_refused("--ssh takes a host", "--ssh=-oProxyCommand=x", "true", status=2)
        self.assert_refused("--control does not reach", "--control", "fd:0", "true", status=2)
        self.assertIn("use 'unspool record --ssh'", self.record("--ssh", HOST, "true", check=False).stderr)


if __name__ == "__main__":
    harness.main()
