#!/usr/bin/env python3
"""Measure how the cost of names grows with what is not sampled: debug information, and a jitdump's size.

It builds binaries of up to 400 MB in a temporary folder, and needs GNU time and lld. Times are of the CPU.
"""
import resource
import statistics
import tempfile
from pathlib import Path

from naming import PROGRAMS
from support.harness import UNSPOOL, run
from support.jitdump import Jitdump
from support.perfdata import Recording

BASE = 0x7F00_0000_0000


def processor_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(label, size, *arguments):
    seconds = []
    for _ in range(5):
        start = processor_time()
        done = run("time", "-f", "%M", UNSPOOL, "folded", "-q", "--lines", *arguments)
        seconds.append(processor_time() - start)
    peak = int(done.stderr.split()[-1]) / 1024
    print(f"{label:44}{size / 2**20:6.0f} MB{statistics.median(seconds) * 1000:7.0f} ms{peak:6.0f} MB of RSS")
    return done.stdout


def copies_of_one_unit(folder, compiler, count):
    unit = folder / f"{compiler}.o"
    if not unit.exists():
        run(compiler, "-std=c++17", "-O2", "-g", "-fPIC", "-c", PROGRAMS / "containers.cc", "-o", unit)
    for index in range(count):
        run("objcopy", f"--prefix-symbols=u{index}_", unit, folder / f"{index}.o")
    objects = [folder / f"{index}.o" for index in range(count)]
    run(
        "ld.lld",
        "-shared",
        "-Bsymbolic",
        "-z",
        "separate-loadable-segments",
        *objects,
        "-o",
        folder / "big.so",
    )
    return folder / "big.so"


def debug_information(folder, compiler, count):
    binary = copies_of_one_unit(folder, compiler, count)
    rows = (line.split() for line in run("nm", "-DS", "--defined-only", binary).stdout.splitlines())
    start, size = next((int(row[0], 16), int(row[1], 16)) for row in rows if row[-1] == f"u{count - 1}_main")
    data = Recording()
    data.mmap(1, BASE, 1 << 30, binary)
    for address in range(start, start + size, 16):
        data.sample(1, BASE + address)
    recording = data.write(folder / "perf.data")
    label = f"{compiler}: samples in 1 of {count} units"
    assert "stl_tree.h" in measure(label, binary.stat().st_size, "--sysroot", "/", recording)


def jitdump(folder, count):
    dump, data = Jitdump(1), Recording()
    for index in range(count):  # each address is used ten times
        dump.load(index, BASE + index % (count // 10) * 128, bytes(100), f"function{index}", index)
    (folder / "jit-1.dump").write_bytes(dump.data)
    data.mmap(1, BASE, 1 << 30, "//anon")
    data.mmap(1, 0x1000, 0x1000, "/jit-1.dump")
    data.sample(1, BASE)
    assert "function" in measure(
        f"jitdump of {count:,} functions", len(dump.data), data.write(folder / "perf.data")
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for functions in 10_000, 100_000, 1_000_000:
            jitdump(Path(name), functions)
        for family in "g++", "clang++":
            for units in 1, 200:
                debug_information(Path(name), family, units)
