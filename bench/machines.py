"""The machines on which the static recorders are measured: this one, and QEMU guests."""
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from workloads import GUEST, HERE, build_maze, call

HOST = {"x86_64": "x86-64", "aarch64": "arm64"}.get(os.uname().machine, "armhf")
GUEST_COMPILERS = {"arm64": "aarch64-linux-gnu-gcc", "armhf": "arm-linux-gnueabihf-gcc"}
PROGRAMS = ("maze", "libmaze.so", "stopwatch", "unspool-record")


def path_from(*command: object) -> Path:
    return Path(subprocess.check_output([str(word) for word in command], text=True).strip())


def not_of_the_c_library(_: str, names: list[str]) -> list[str]:
    return [name for name in names if not re.match(r"libc\.so|ld-linux|\w+-linux-gnu", name)]


@dataclass(frozen=True)
class Machine:
    name: str
    folder: Path
    is_guest: bool

    def prepare(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        compiler = GUEST_COMPILERS[self.name] if self.is_guest else "gcc"
        build_maze(self.folder, compiler, "-O2", run_folder="/tmp" if self.is_guest else self.folder)
        call(compiler, "-O2", "-D_GNU_SOURCE", HERE / "stopwatch.c", "-o", "stopwatch", cwd=self.folder)
        call(HERE.parent / "scripts/cross-build", "recorder", self.name, cwd=self.folder)
        shutil.copy(HERE.parent / f"build/static/unspool-record-{self.name}", self.folder / "unspool-record")

    def run(self, lines: Sequence[str]) -> None:
        """Leaves *.data and *.log in its folder. A guest works in memory, since its disk is the host's."""
        if self.is_guest:
            keep = "for file in *.data *.log; do [ ! -e $file ] || cp $file /job; done"
            lines = [f"cp {' '.join(PROGRAMS)} /tmp; cd /tmp; ./maze 1 1", *lines, keep]
        (self.folder / "script").write_text("\n".join(lines))
        call(*((GUEST, self.name, ".") if self.is_guest else ("sh", "-e")), "script", cwd=self.folder)

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def sysroot(self) -> Path:
        if not self.is_guest:
            return Path("/")
        root = self.folder / "root"
        libraries = path_from(GUEST, self.name, "--root") / "usr/lib"
        shutil.copytree(libraries, root / "usr/lib", ignore=not_of_the_c_library, dirs_exist_ok=True)
        (root / "tmp").mkdir(exist_ok=True)
        for name in PROGRAMS:
            shutil.copy(self.folder / name, root / "tmp")
        return root

    def add_compiler(self) -> str:
        """Returns the command that compiles `libmaze.c` there."""
        if not self.is_guest:
            return "gcc -O2 -g -c libmaze.c"
        root = self.folder / "compiler"
        if not root.exists():
            unpacked = path_from(
                HERE.parent / "scripts/debian-root", "compiler", self.name, "gcc", "libc6-dev"
            )
            call("cp", "-a", unpacked, root, cwd=self.folder)  # copytree would read its devices without end
        shutil.copy(self.folder / "libmaze.c", root)
        return "busybox chroot /job/compiler /usr/bin/gcc -pipe -c libmaze.c"
