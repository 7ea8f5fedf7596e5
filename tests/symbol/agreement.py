#!/usr/bin/env python3
"""Compare functions, files, lines and inline chains with llvm-symbolizer on 10,000 addresses per binary.

    agreement.py [BINARY...]     by default, large programs built with g++, clang++ and rustc

Each difference is printed. It fails below 99.9%. LLVM_SYMBOLIZER names another llvm-symbolizer.
"""
import sys
import tempfile
from pathlib import Path

from naming import PROGRAMS, differences, pick_addresses
from support.harness import run

BUILDS = {
    "gcc": ["g++", "-std=c++17", "-O2", "-g", PROGRAMS / "containers.cc"],
    "clang": ["clang++", "-std=c++17", "-O2", "-g", PROGRAMS / "containers.cc"],
    "rust": ["rustc", "-O", "-g", PROGRAMS / "collections.rs"],
}


def agrees(binary):
    addresses = pick_addresses(binary, 10000)
    found = differences(binary, addresses)
    for address, ours, theirs in found:
        print(f"{address}\n  unspool {ours}\n  LLVM    {theirs}")
    print(f"{Path(binary).name}: {len(addresses) - len(found)} of {len(addresses)} addresses agree")
    return len(found) <= len(addresses) / 1000


def main():
    with tempfile.TemporaryDirectory() as folder:
        binaries = [Path(name).resolve() for name in sys.argv[1:]]
        if not binaries:
            for name, command in BUILDS.items():
                binaries.append(f"{folder}/{name}")
                run(*command, "-o", binaries[-1], timeout=600)
        return 0 if all([agrees(binary) for binary in binaries]) else 1


if __name__ == "__main__":
    sys.exit(main())
