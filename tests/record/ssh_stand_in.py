#!/usr/bin/env python3
"""Takes the place of ssh, and runs the command on this machine.

It runs in the folder $BOARD, in a session of its own, behind pipes that break when this process is killed.
With $UNSHARE, the command that makes a mount namespace, that folder is its /tmp, and so holds files at paths
that the host lacks. $LOGIN is what the login shell does first.
Each call adds its pid and arguments to $BOARD/../logins.
"""
import itertools
import os
import subprocess
import sys
import threading


def copy(source, target):
    try:
        while data := os.read(source, 65536):
            target.write(data)
            target.flush()
        target.close()
    except BrokenPipeError:
        pass


def main():
    os.chdir(os.environ["BOARD"])
    with open("../logins", "a") as logins:
        print(os.getpid(), *sys.argv[1:], file=logins)
    _, *command = itertools.dropwhile(lambda word: word.startswith("-"), sys.argv[1:])
    script = os.environ.get("LOGIN", "") + "\n" + " ".join(command)
    if unshare := os.environ["UNSHARE"].split():
        script = "mount --bind . /tmp && cd /tmp || exit\n" + script
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([*unshare, "sh", "-c", script], start_new_session=True, **pipes)
    threading.Thread(target=copy, args=(0, server.stdin), daemon=True).start()
    copy(server.stdout.fileno(), sys.stdout.buffer)
    os._exit(server.wait())


if __name__ == "__main__":
    main()
