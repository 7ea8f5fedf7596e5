#!/usr/bin/env python3
"""Time the flame graph page in a browser, with a million samples.

The recordings are made up: 16 threads, and stacks of 5 to 30 frames over 2,000 functions, drawn from a
random call graph. A step is timed from the change of the page's state to the end of the frame that shows it.
"""
import argparse
import importlib
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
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


def time_page(browser: Any, page: Path) -> dict[str, float]:
    browser.open(page)
    times = {"Load": float(browser.evaluate(FRAME))}
    for name, changes in STEPS.items():
        before = json.dumps(browser.evaluate("page.state"))
        step = f"(start => (page.update({changes}, false), {FRAME}.then((end) => end - start)))"
        times[name] = browser.evaluate(f"{step}(performance.now())")
        browser.evaluate(f"(page.update({before}, false), {FRAME})")
    if browser.complaints():
        raise RuntimeError(f"the page failed: {browser.complaints()}")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unspool")
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--stacks", type=int, nargs="+", default=[20_000, 1_000_000], help="distinct ones")
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    columns = ["Load", *STEPS]
    print(f"| Distinct stacks | Page, MB | Written in | Browser | {' | '.join(columns)} |")
    print("|---:|---:|---:|---|" + "---:|" * len(columns))
    for stacks in options.stacks:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder) / "flame.html"
            recording = write_recording(Path(folder), options.samples, stacks)
            start = time.perf_counter()
            subprocess.run([options.unspool, "flamegraph", "-q", "-o", page, *recording], check=True)
            made = (
                f"{stacks:,} | {page.stat().st_size / 1e6:.1f} | {1e3 * (time.perf_counter() - start):,.0f}"
            )
            for kind in reading.BROWSERS.values():
                turns = [time_page(kind.shared(), page) for _ in range(options.turns)]
                medians = (f"{statistics.median(turn[name] for turn in turns):,.0f}" for name in columns)
                print(f"| {made} | {kind.__name__} | {' | '.join(medians)} |", flush=True)


if __name__ == "__main__":
    main()
