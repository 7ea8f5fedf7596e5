"""What the tests of --ssh share: a board that is a folder on this machine, behind ssh_stand_in.py."""
import functools
import os
import shutil
import subprocess
from pathlib import Path

from record.recording_case import HERE, RecordingCase, folded
from support.harness import UNSPOOL, run
from support.processes import wait_until

HOST = "user@board.invalid"


@functools.lru_cache(maxsize=None)
def unshare():
    command = "unshare -m" if os.geteuid() == 0 else "unshare -rm"
    return "" if run("sh", "-c", f"{command} mount --bind /tmp /tmp", check=False).returncode else command


class SshCase(RecordingCase):
    """Each test has `self.board`, the login folder with the maze in it, and an empty `self.cache`."""

    def setUp(self):
        super().setUp()
        self.base = self.scratch()
        self.board, self.cache, self.tools = self.base / "board", self.base / "cache", self.base / "tools"
        self.board.mkdir()
        self.tools.mkdir()
        (self.tools / "ssh").symlink_to(HERE.resolve() / "ssh_stand_in.py")
        for name in ("maze", "libmaze.so"):
            shutil.copy(self.folder / name, self.board)
        self.env = {
            **os.environ,
            "PATH": f"{self.tools}:{os.environ['PATH']}",
            "BOARD": str(self.board),
            "UNSHARE": unshare(),
            "PERF_BUILDID_DIR": str(self.cache),
            "UNSPOOL_RECORDERS": str(self.tools),
        }

    def need_separate_board(self):
        if not unshare():
            self.skipTest("this machine allows no mount namespace")

    def ssh(self, *arguments, **options):
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        return run(UNSPOOL, "record", "--ssh", HOST, *arguments, cwd=self.here, env=self.env, **options)

    def start_ssh(self, *arguments):
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return self.start(UNSPOOL, "record", "--ssh", HOST, *arguments, env=self.env, **streams)

    def logins(self):
        """[pid, argument...] of each ssh so far."""
        return [line.split() for line in (self.base / "logins").read_text().splitlines()]

    def board_processes(self):
        """All that descend from a login, and live."""
        mark, found = f"BOARD={self.board}\0".encode(), []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (process / "environ").read_bytes():
                    found.append((process / "comm").read_text().strip())
            except OSError:
                pass
        return found

    def await_empty_board(self):
        wait_until(lambda: not self.board_processes())

    def folded(self, path=None):
        return folded(path or self.data, env=self.env)
