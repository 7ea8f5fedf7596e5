#!/usr/bin/env python3
"""Time the flame graph page in a browser, with a million samples.

The recordings are made up: 16 threads, and stacks of 5 to 30 frames over 2,000 functions, drawn from a
random call graph. A step is timed from the change of the page's state to the end of the frame that shows it.
Each cell gives milliseconds on the clock (the median) and, in brackets, of CPU in all of the browser's
processes (the mean). On a busy machine only the second tells much.
"""
import argparse
import contextlib
import importlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
staged = importlib.import_module("support.staged")
reading = importlib.import_module("flamegraph.reading")

FUNCTIONS, THREADS, PERIOD = 2000, 16, 1_000_000
ZOOM = "page.graph.painter.rows[6].reduce((a, b) => (a.width > b.width ? a : b)).box.path.join('.')"
STEPS = {
    "Zoom": f"{{zoom: {ZOOM}}}",
    "Range": "{time: '10,40'}",
    "Timeline zoom": "{window: '10,40'}",
    "Callers": "{view: 'callers'}",
    "Search": "{search: 'function_12'}",
}
FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def write_recording(folder: Path, samples: int, stacks: int) -> list[Any]:
    chance = random.Random(1)
    names = [f"function_{number}" for number in range(FUNCTIONS)]
    callees = {name: chance.choices(names, k=4) for name in names}
    distinct: dict[tuple[str, ...], None] = {}
    while len(distinct) < stacks:
        stack = [names[0]]
        for choice in chance.choices(range(4), (12, 4, 2, 1), k=chance.randint(4, 29)):
            stack.append(callees[stack[-1]][choice])
        distinct[tuple(stack)] = None
    stage, pool = staged.Stage(folder, names), list(distinct)
    for thread in range(1, THREADS):
        stage.data.fork(staged.PID, staged.PID, tid=staged.PID + thread)
    for number in range(samples):
        when = 2 * 10**9 + number * PERIOD // THREADS
        stage.sample(*pool[number % stacks], tid=staged.PID + number % THREADS, time=when, period=PERIOD)
    return list(stage.write())


def cpu_time(root: int) -> float:
    """Milliseconds, of that process and all under it."""
    processes = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # it has ended
            fields = path.read_text().rpartition(")")[2].split()
            processes[int(path.parent.name)] = int(fields[1]), sum(map(int, fields[11:15]))

    def ticks(pid: int) -> int:
        return processes[pid][1] + sum(ticks(each) for each in processes if processes[each][0] == pid)

    return 1000 * ticks(root) / os.sysconf("SC_CLK_TCK")


def time_page(browser: Any, page: Path) -> dict[str, tuple[float, float]]:
    def until_shown(expression: str, cpu_before: float) -> tuple[float, float]:
        return browser.evaluate(expression), cpu_time(browser.process.pid) - cpu_before

    cpu_before = cpu_time(browser.process.pid)
    browser.open(page)
    times = {"Load": until_shown(FRAME, cpu_before)}
    for name, changes in STEPS.items():
        before = json.dumps(browser.evaluate("page.state"))
        step = f"(start => (page.update({changes}, false), {FRAME}.then((end) => end - start)))"
        times[name] = until_shown(f"{step}(performance.now())", cpu_time(browser.process.pid))
        browser.evaluate(f"(page.update({before}, false), {FRAME})")
    if browser.complaints():
        raise RuntimeError(f"the page failed: {browser.complaints()}")
    return times


def summarize(turns: list[tuple[float, float]]) -> str:
    on_clock, on_cpu = zip(*turns)
    return f"{statistics.median(on_clock):,.0f} ({statistics.mean(on_cpu):,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unspool")
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--stacks", type=int, nargs="+", default=[20_000, 1_000_000], help="distinct ones")
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    columns = ["Load", *STEPS]
    print(f"| Distinct stacks | Page, MB | Browser | {' | '.join(columns)} |")
    print("|---:|---:|---|" + "---:|" * len(columns))
    for stacks in options.stacks:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder) / "flame.html"
            recording = write_recording(Path(folder), options.samples, stacks)
            subprocess.run([options.unspool, "flamegraph", "-q", "-o", page, *recording], check=True)
            made = f"{stacks:,} | {page.stat().st_size / 1e6:.1f}"
            for kind in reading.BROWSERS.values():
                turns = [time_page(kind.shared(), page) for _ in range(options.turns)]
                cells = (summarize([turn[name] for turn in turns]) for name in columns)
                print(f"| {made} | {kind.__name__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
