#!/usr/bin/env python3
"""Show that `unspool buildids` costs the same whatever the size of the symbol tables.

One arm64 frame-pointer recording passes through hundreds of libraries. Each sample is in a leaf whose
caller lies in another library and is known only from the link register. It is resolved against two
sysroots that differ only in their tables of C++ symbols. `folded`, which does name
functions, is measured for contrast.
"""
import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Timer

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
perfdata = importlib.import_module("support.perfdata")

PID, LINK_REGISTER = 2**22 + 1, 30
SAMPLES_PER_LIBRARY = 100
TEXT, SAMPLED, RETURNED, MAPPED_SIZE = 0x1000, 0x1000, 0x1014, 0x2000
TEMPLATE_ID = bytes(range(0xA0, 0xB4))
CODE = """
    .text
leaf:   .cfi_startproc; nop; ret; .cfi_endproc
caller: .cfi_startproc
    stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8
    mov x29, sp
    blr x0
    ldp x29, x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30
    ret; .cfi_endproc
    .type leaf, %function; .size leaf, caller - leaf
    .type caller, %function; .size caller, . - caller
    .section .rest, "ax"
"""


def mangled(number: int) -> str:
    arguments = "ISt6vectorISt4pairINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEiESaIS9_EEE"
    return f"_ZN6engine12widget{number:06}{arguments}6updateEv"


def link_library(folder: Path, functions: int, symbols: int) -> bytes:
    names = map(mangled, range(symbols))
    rest = "".join(f"{name}: ret; .type {name}, %function; .size {name}, 4\n" for name in names)
    rest += "ret\n" * (functions - symbols)
    options = ["-shared", "-nostdlib", f"-Wl,--build-id=0x{TEMPLATE_ID.hex()},-Ttext={TEXT:#x}"]
    command = ["aarch64-linux-gnu-gcc", *options, "-x", "assembler", "-", "-o", str(folder / "template")]
    subprocess.run(command, input=CODE + rest, text=True, check=True)
    return (folder / "template").read_bytes()


def build_id(library: int) -> bytes:
    return TEMPLATE_ID[:16] + library.to_bytes(4, "big")


def write_sysroot(folder: Path, libraries: int, functions: int, symbols: int) -> int:
    """Returns its size in bytes."""
    folder.mkdir()
    template = link_library(folder, functions, symbols)
    for library in range(libraries):
        (folder / f"lib{library}.so").write_bytes(template.replace(TEMPLATE_ID, build_id(library)))
    return len(template) * libraries


def write_recording(path: Path, libraries: int) -> None:
    """Odd libraries are only ever the caller of a leaf."""
    event = perfdata.Event(fields=perfdata.USUAL | perfdata.REGS_USER, register_mask=1 << LINK_REGISTER)
    data = perfdata.Recording(event, arch="aarch64")
    data.comm(PID, "app")
    bases = [2**40 + library * 2**24 for library in range(libraries)]
    for library, base in enumerate(bases):
        data.mmap(PID, base, MAPPED_SIZE, f"/lib{library}.so", build_id=build_id(library).hex())
    for leaf, caller in list(zip(bases[::2], bases[1::2])) * SAMPLES_PER_LIBRARY * 2:
        chain = [perfdata.USER, leaf + SAMPLED, bases[0] + RETURNED]
        data.sample(PID, chain=chain, registers={LINK_REGISTER: caller + RETURNED})
    data.write(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("unspool", type=Path)
    parser.add_argument("--pairs", type=int, default=150, help="pairs of libraries (%(default)s)")
    parser.add_argument("--symbols", type=int, default=50000, help="in each large library (%(default)s)")
    parser.add_argument("--turns", type=int, default=9)
    arguments = parser.parse_args()
    libraries = arguments.pairs * 2

    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as name:
        folder, timer = Path(name), Timer(
            {**os.environ, "HOME": name, "DEBUGINFOD_URLS": ""}, arguments.turns
        )
        write_recording(folder / "perf.data", libraries)
        sizes = {
            count: write_sysroot(folder / str(count), libraries, arguments.symbols, count)
            for count in (0, arguments.symbols)
        }
        commands = {
            f"{command} {count}": [
                arguments.unspool,
                command,
                "--sysroot",
                folder / str(count),
                folder / "perf.data",
            ]
            for command in ("buildids", "folded")
            for count in sizes
        }
        listed = subprocess.run(
            commands[f"buildids {arguments.symbols}"], capture_output=True, check=True
        ).stdout
        if len(listed.splitlines()) != libraries:
            sys.exit(f"buildids lists {len(listed.splitlines())} of {libraries} libraries")
        times = timer.compare(commands)

        print("| Command | C++ symbols per library | All libraries, MB | Time, ms | Peak RSS, MB |")
        print("|---|---:|---:|---:|---:|")
        for key, command_line in commands.items():
            command, count = key.split()
            figures = sizes[int(count)] / 1e6, times[key].median * 1000, timer.peak_megabytes(command_line)
            print(
                f"| `{command}` | {int(count):,} |", " | ".join(f"{figure:,.0f}" for figure in figures), "|"
            )


if __name__ == "__main__":
    main()
