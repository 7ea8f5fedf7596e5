"""Writes the scripts of script.h, reads their answers, and makes real snapshots for them."""
import os
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from support.harness import compiler, need, run, tool

VICTIM = Path(__file__).parent / "programs/victim.c"
SOURCE_LINES, STITCH = 1, 1
IN_KERNEL, STACK_ENDS, FAULTED = 1, 2, 4
CALLING, KERNEL, GAP, INFERRED = 1, 2, 4, 8
BAD_ARGUMENT, BAD_INPUT = -2, -3


class Machine(NamedTuple):
    name: str
    qemu: str
    pc: int
    sp: int
    fp: int
    lr: int | None


MACHINES = {
    "x86-64": Machine("x86_64", "qemu-x86_64", 8, 7, 6, None),
    "arm64": Machine("aarch64", "qemu-aarch64", 32, 31, 29, 30),
    "arm": Machine("arm", "qemu-arm", 15, 13, 7, 14),
    "riscv64": Machine("riscv64", "qemu-riscv64", 0, 2, 8, 1),
    "i386": Machine("i386", "qemu-i386", 8, 7, 6, None),
}


def _word(value):
    if isinstance(value, (int, bytes)):
        return f"{value:x}" if isinstance(value, int) else value.hex() or "-"
    return "-" if value is None else str(value)


def command(*words):
    return "\t".join(map(_word, words)) + "\n"


def _words(values):
    return struct.pack(f"{len(values)}Q", *values)


def session(flags=0, max_frames=0, sysroot=None, debug_dir=None, kallsyms=None):
    return command("session", flags, max_frames, sysroot, debug_dir, kallsyms)


def process(arch="x86_64", pid=0):
    return command("process", arch, pid)


def mapping(start, end, path, offset=0, inode=0, build_id=None):
    return command("map", start, end, offset, inode, build_id, path)


def unwind(registers=None, stack=b"", memory=b"", memory_start=0, chain=(), flags=0):
    """`registers` is {perf's number: value}."""
    numbers = sorted(registers or {})
    mask, values = sum(1 << number for number in numbers), [registers[number] for number in numbers]
    return command("unwind", flags, mask, _words(values), stack, memory_start, memory, _words(chain))


def recording(path, flags=0, limit=2**32):
    return command("recording", path, flags, limit)


class Frame(NamedTuple):
    address: int
    offset: int
    sp: int
    flags: int
    source: str
    path: str
    build_id: str
    symbols: list  # (function, linkage name, "file:line"), innermost first


class Stack(NamedTuple):
    frames: list
    end: str
    blamed: str

    @property
    def names(self):
        return ["[gap]" if frame.flags & GAP else frame.symbols[-1][0] for frame in self.frames]

    @property
    def addresses(self):
        return [frame.address for frame in self.frames]


@dataclass
class Answer:
    stacks: list = field(default_factory=list)
    others: dict = field(default_factory=dict)  # the fields of the other lines, by their first word

    def __getitem__(self, kind):
        return self.others.get(kind, [])


def _parse(text):
    answer, frames = Answer(), []
    for kind, *fields in (line.split("\t") for line in text.splitlines()):
        if kind == "frame":
            symbols = list(zip(*[iter(fields[7:])] * 3))
            frames.append(Frame(*(int(number, 16) for number in fields[:4]), *fields[4:7], symbols))
        elif kind == "end":
            answer.stacks.append(Stack(frames, *fields))
            frames = []
        else:
            answer.others.setdefault(kind, []).append(fields)
    return answer


def _play(name, argument, commands, **options):
    done = run(tool(name), argument, input="".join(commands), timeout=500, **options)
    if done.stderr:
        raise AssertionError(f"the library printed: {done.stderr}")
    return _parse(done.stdout)


def play(*commands, threads=1, **options):
    return _play("library", threads, commands, **options)


def starve(mode, folder, *commands):
    """`folder` is empty."""
    return _play("starving", mode, commands, env={**os.environ, "TMPDIR": str(folder)})


class Crash:
    """What programs/victim.c held when it crashed."""

    def __init__(self, folder, arch, *flags):
        self.machine, self.program = MACHINES[arch], folder / "victim"
        need(self.machine.qemu)
        run(
            *compiler(arch),
            "-O2",
            "-D_GNU_SOURCE",
            "-static",
            "-Wl,--build-id",
            *flags,
            VICTIM,
            "-o",
            self.program,
        )

    def take(self, way):
        registers, stack, maps = run(self.machine.qemu, self.program, way, "report").stdout.split("\n", 2)
        self.registers = {number: int(value, 16) for number, value in enumerate(registers.split())}
        self.stack, self.sp = bytes.fromhex(stack), self.registers[self.machine.sp]
        self.maps = self.program.with_name("maps")
        self.maps.write_text(
            maps.replace(" r--p 00000000 ", " r-xp 00000000 ")
        )  # QEMU shows the host's rights
        self.process = process(self.machine.name) + command("maps", self.maps)
        return self
