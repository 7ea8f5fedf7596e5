"""Builds the Go programs of programs/. $GO names the toolchain, so that any release can be tried."""
import functools
import os
import shutil
import struct
from pathlib import Path

from support.harness import BUILD, need, run

GO = os.environ.get("GO", "go")
PROGRAMS = Path(__file__).parent / "programs"
ARCHITECTURES = {"x86-64": "amd64", "arm64": "arm64", "arm": "arm", "riscv64": "riscv64", "i386": "386"}


def go(*arguments, **variables):
    need(GO)
    environment = {"GOCACHE": str(BUILD / "go-cache"), **os.environ, "GO111MODULE": "off", **variables}
    return run(GO, *arguments, cwd=PROGRAMS, env=environment, timeout=900).stdout


@functools.lru_cache(maxsize=None)
def build(folder, name, *flags, arch="x86-64"):
    """The program, and a copy without symbols or DWARF."""
    need("llvm-strip")
    program = folder / "".join([name, "-", arch, *flags]).replace("=", "-")
    has_c = any((PROGRAMS / name).glob("*.c"))
    variables = {"GOARCH": ARCHITECTURES[arch], "GOARM": "7", "CGO_ENABLED": str(int(has_c)), "CC": "gcc"}
    go("build", *flags, "-o", program, f"./{name}", **variables)
    stripped = program.with_name(program.name + "-stripped")
    run("llvm-strip", "-o", stripped, program)
    return program, stripped


def without_sections(program):
    """A copy of a 64-bit program that has no section table."""
    copy = Path(shutil.copy(program, program.with_name(program.name + "-bare")))
    with copy.open("r+b") as file:
        for offset, size in ((40, "Q"), (60, "I")):  # e_shoff; e_shnum and e_shstrndx
            file.seek(offset)
            file.write(struct.pack(size, 0))
    return copy
