#!/usr/bin/env python3
"""Peak memory of a thousand small recordings, and of two million distinct stacks. Results are checked.

    memory.py UNSPOOL [many] [distinct]
"""
import importlib
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
perfdata = importlib.import_module("support.perfdata")

PID, TEXT = 5_000_001, 0x400000
COMMANDS = [["folded"], ["report"], ["flamegraph", "--format=html"], ["export", "--format=pprof"]]


def measure(unspool: Path, folder: Path, *arguments: object) -> tuple[str, str]:
    """A table's cell, and standard error. The result is in the file `out`."""
    command = ["/usr/bin/time", "-o", "cost", "-f", "%M %U %S", unspool, *arguments, "-q", "-o", "out"]
    done = subprocess.run([str(word) for word in command], cwd=folder, check=True, stderr=subprocess.PIPE)
    kilobytes, user, system = (float(word) for word in (folder / "cost").read_text().split())
    return f"{kilobytes * 1024 / 1e6:.0f} MB, {user + system:.1f} s", done.stderr.decode()


def read_folded(path: Path) -> Counter[str]:
    rows = (line.rpartition(" ") for line in path.read_text().splitlines())
    return Counter({stack: int(weight) for stack, _, weight in rows})


def many(unspool: Path, folder: Path) -> None:
    """A hundred copies each of ten real recordings, and one file that is damaged."""
    program = folder / "workload"
    subprocess.run(
        ["gcc", "-O2", "-g", Path(__file__).with_name("diff_workload.c"), "-o", program], check=True
    )
    alone: Counter[str] = Counter()
    for index in range(10):
        record = ["record", "-q", "-N", "-F", "4999", "-o", f"{index}.data", "--", str(program), "9"]
        subprocess.run([unspool, *record, *["100000"] * 5], cwd=folder, check=True)
        measure(unspool, folder, "folded", f"{index}.data")
        alone += read_folded(folder / "out")
    for index in range(10, 1000):
        (folder / f"{index}.data").write_bytes((folder / f"{index % 10}.data").read_bytes())
    (folder / "damaged.data").write_bytes(
        (folder / "0.data").read_bytes()[:40] + random.Random(1).randbytes(9000)
    )
    print(f"| Recordings | {' | '.join(command[0] for command in COMMANDS)} |\n|---|---|---|---|---|")
    for count in 10, 100, 1000:
        names, cells = [f"{index}.data" for index in range(count)], []
        names.insert(count // 2, "damaged.data")
        for command in COMMANDS:
            cell, messages = measure(unspool, folder, *command, *names)
            cells.append(cell)
            assert "left out: damaged.data" in messages and messages.count("\n") == 1, messages
            if command == ["folded"]:
                assert read_folded(folder / "out") == {stack: n * count // 10 for stack, n in alone.items()}
        print(f"| {count} | {' | '.join(cells)} |", flush=True)


def distinct(unspool: Path, folder: Path) -> None:
    """Stacks of 20 frames, drawn from 2,000 addresses."""
    count, chance, data = 2_000_000, random.Random(1), perfdata.Recording()
    data.mmap(PID, TEXT, 0x100000, "/absent", build_id="ab" * 20)
    addresses = [TEXT + 16 * index for index in range(1, 2001)]
    for index in range(count):
        data.sample(PID, chain=[perfdata.USER, *chance.choices(addresses, k=20)])
        if index % 2000 == 0:
            data.round()
    data.write(folder / "distinct.data")
    cell, _ = measure(unspool, folder, "folded", "distinct.data")
    last, lines = b"", 0
    with (folder / "out").open("rb") as result:
        for line in result:
            assert line > last and line.endswith(b" 1\n"), line
            last, lines = line, lines + 1
    assert lines == count, lines
    print(f"folded, {count:,} distinct stacks: {cell}")


def main() -> None:
    parts = {"many": many, "distinct": distinct}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(parts):
        sys.exit(__doc__)
    for name in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(sys.argv[1]).resolve(), Path(folder))


if __name__ == "__main__":
    main()
