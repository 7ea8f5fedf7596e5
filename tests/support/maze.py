#!/usr/bin/env python3
"""The maze: a C workload whose true call stack follows from the sampled function's name, and its judge.

Every function has one caller, and its name spells its path: n_d0_l1 is called by n_d0, which is called by n,
which is called by worker. The letter of a step says how:

    d directly     p by pointer            l across the library boundary
    q from qsort   s as a signal handler   c directly, and it calls libc or the vDSO

The built program runs as `maze ROUNDS THREADS`. The judge reads the output of either of

    unspool folded --weight samples --no-inline
    perf script --no-demangle --no-inline -F comm,ip,sym,dso

and finds each sample

    exact   every frame from the sampled function up to worker is the true one
    short   true as far as it goes, but it stops before worker
    wrong   it skips, repeats or invents a frame

Frames within libc are not judged, nor kernel frames. The few samples of start-up count as short.
A stack with a [gap] is judged by the part below it, and is wrong too if a part above is false in itself or
holds a function that is no true ancestor.
"""
import argparse
import math
import os
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

HEAD = """#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __clang__
#define NODE __attribute__((noinline, not_tail_called))
#else
#define NODE __attribute__((noipa))
#endif
#define KEEP(x) __asm__ volatile("" : "+r"(x))
#define TOUCH(p) __asm__ volatile("" : : "r"(p) : "memory")
"""
MAIN = """#include <pthread.h>
#ifndef PACE
#define PACE 1
#endif
static long rounds;
NODE void *worker(void *arg) {
  for (long i = 0; i < rounds; i++) n(i);
  KEEP(arg);
  return arg;
}
int main(int argc, char **argv) {
  pthread_t threads[64];
  int count = argc == 3 ? atoi(argv[2]) : 0;
  if (count < 1 || count > 64) return 2;
  rounds = atol(argv[1]) * PACE;
%s
  for (int i = 1; i < count; i++) pthread_create(&threads[i], 0, worker, 0);
  worker(0);
  for (int i = 1; i < count; i++) pthread_join(threads[i], 0);
  return 0;
}
"""
LEAVES = [
    "x += 3;",
    "for (int i = 0; i < 6; i++) { x = x * 33 + i; KEEP(x); }",
    "char b[96]; b[x & 63] = 1; TOUCH(b); x += b[x & 63];",
]
LIBC_CALLS = [
    "char b[200]; unsigned long k = 150; KEEP(k); memset(b, 1, k); b[k] = 0; TOUCH(b); x += strlen(b);",
    "struct timespec t; if (!(x & 7)) clock_gettime(CLOCK_MONOTONIC, &t);",
    "if (!(x & 7)) getppid();",
]
# What an inner function does before and after its calls; each gives another kind of frame.
FRAMES = [
    ("", ""),
    ("if (x & 1) return x;", ""),
    (
        "unsigned long a = x + 1, b = x * 3, c = x ^ 9, d = x << 2; KEEP(a); KEEP(b); KEEP(c); KEEP(d);",
        "x += a + b + c + d;",
    ),
    ("char v[16 + (x & 48)]; TOUCH(v);", "TOUCH(v);"),
    ("char big[600]; TOUCH(big);", "TOUCH(big);"),
    ("double f = x * 0.5; TOUCH(&f); double g = f * 1.5;", "x += g > 7;"),
]

NODE = re.compile(r"n(_[dplqsc]\d)*$")
SCRIPT_FRAME = re.compile(r"\s+[0-9a-f]+ (.*?)(?:\+0x[0-9a-f]+)? \((.*)\)$")
# A frame directly below a maze function, and the kind of step that can have called it.
CALLED_BY = [("qsort", "q"), ("raise|gsignal", "s"), (r"memset|strlen|clock_gettime|getppid|^\[libc\.", "c")]
VERDICTS = ("exact", "short", "wrong")


def _parent(name):
    return name.rpartition("_")[0] or "worker"


def _is_ancestor(above, below):
    return below != "worker" and (above == "worker" or below.startswith(above + "_"))


def _step(name):
    return name[-2] if "_" in name else "d"


def _read_stacks(text):
    """Yield (user frames from the root, count) for folded or `perf script` text."""
    lines = text.splitlines()
    if all(re.search(r" \d+$", line) for line in lines[:1000]):
        for line in lines:
            stack, count = line.rsplit(" ", 1)
            yield [frame for frame in stack.split(";")[1:] if not frame.endswith("_[k]")], int(count)
        return
    for sample in filter(str.strip, text.split("\n\n")):
        found = [SCRIPT_FRAME.match(line) for line in reversed(sample.split("\n")) if line.startswith("\t")]
        user = [match.groups() for match in found if match and "kernel" not in match[2]]
        yield ["[libc.so]" if name == "[unknown]" and "/libc." in path else name for name, path in user], 1


@dataclass
class Score:
    """Samples by verdict. Those `inside` were taken in a maze function, not in libc, a stub or the vDSO."""

    counts: Counter = field(default_factory=Counter)
    inside: Counter = field(default_factory=Counter)
    wrong_stacks: Counter = field(default_factory=Counter)

    @property
    def samples(self):
        return sum(self.counts.values())

    def percent(self, verdict):
        return 100 * self.counts[verdict] / (self.samples or 1)

    def percent_inside(self, verdict):
        return 100 * self.inside[verdict] / (sum(self.inside.values()) or 1)

    def __str__(self):
        shares = " ".join(f"{verdict}={self.percent(verdict):.2f}" for verdict in VERDICTS)
        inside = f"inside={sum(self.inside.values())}"
        return f"samples={self.samples} {inside} {shares} inside_exact={self.percent_inside('exact'):.2f}"


class Maze:
    """The maze of one seed. `pad` adds that many bytes to each inner frame, to outgrow a stack snapshot."""

    def __init__(self, seed, pad=0):
        self._random, self._pad = random.Random(seed), pad
        self._declarations, self._bodies, self._handlers = [], ([], []), []
        self._steps = defaultdict(set)  # the kinds of call that each function makes; "c" is one into libc
        self._add_function("n", side=0, depth=0)

    def write(self, folder):
        """Write maze.c and libmaze.c."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        program, library = (HEAD + "\n".join(self._declarations + bodies) + "\n" for bodies in self._bodies)
        handlers = (f"  signal(SIGRTMIN + {i}, {name});" for i, name in enumerate(self._handlers, 1))
        (folder / "maze.c").write_text(program + MAIN % "\n".join(handlers))
        (folder / "libmaze.c").write_text(library)

    def build(self, folder, compiler):
        """Build `maze`, whose path it returns, and beside it libmaze.so unless `compiler` has -static."""
        self.write(folder)
        command = [*map(str, compiler), "-Wl,--build-id=sha1"]
        library = ["libmaze.c"]
        if "-static" not in command:
            subprocess.run(
                [*command, "-fPIC", "-shared", *library, "-o", "libmaze.so"], cwd=folder, check=True
            )
            library = ["-L.", "-lmaze", "-Wl,-rpath,$ORIGIN", "-rdynamic"]
        subprocess.run([*command, "maze.c", *library, "-pthread", "-o", "maze"], cwd=folder, check=True)
        return Path(folder) / "maze"

    def build_paced(self, folder, compiler):
        """For a maze that is sampled: on any machine, 10,000 rounds take 20 ms of user time or more."""
        program, before = self.build(folder, compiler), os.times().children_user
        subprocess.run([program, "300000", "1"], check=True)
        pace = math.ceil(0.6 / max(os.times().children_user - before, 0.02))
        return self.build(folder, [*compiler, f"-DPACE={pace}"])

    def score(self, text):
        score = Score()
        for frames, count in _read_stacks(text):
            verdict = self.judge(frames)
            score.counts[verdict] += count
            if frames and self._is_ours(frames[-1]):
                score.inside[verdict] += count
            if verdict == "wrong":
                score.wrong_stacks[";".join(frames)] += count
        return score

    def judge(self, frames):
        """The verdict on one stack of names, from the root."""
        edges = [-1, *(i for i, frame in enumerate(frames) if frame == "[gap]"), len(frames)]
        verdicts = [self._judge_part(frames[start + 1 : end]) for start, end in zip(edges, edges[1:])]
        ours = list(filter(self._is_ours, frames))
        is_true = "wrong" not in verdicts and all(map(_is_ancestor, ours, ours[1:]))
        return verdicts[-1] if is_true else "wrong"

    def _judge_part(self, frames):
        if frames and frames[0] in ("[truncated]", "[incomplete]", "[unknown]"):
            frames = frames[1:]
        ours = [i for i, frame in enumerate(frames) if self._is_ours(frame)]
        if not ours:
            return "short"
        for above, below in zip(ours, ours[1:]):
            name, through_libc = frames[below], below - above > 1
            if name == "worker" or frames[above] != _parent(name) or through_libc != (_step(name) in "qs"):
                return "wrong"
        if not all(self._can_call(frames[i], frames[i + 1]) for i in ours if i + 1 < len(frames)):
            return "wrong"
        if frames[ours[0]] == "worker":
            return "exact"
        return "wrong" if ours[0] and _step(frames[ours[0]]) not in "qs" else "short"

    @staticmethod
    def _is_ours(frame):
        return frame == "worker" or NODE.match(frame)

    def _can_call(self, caller, callee):
        name = callee.removesuffix("@plt")
        if NODE.match(name):
            return _parent(name) == caller
        for pattern, step in CALLED_BY:
            if re.search(pattern, callee):
                return step in self._steps[caller]
        return bool(self._steps[caller])

    def _call(self, child):
        step = _step(child)
        if step == "p":
            return f"{{ unsigned long (*f)(unsigned long) = {child}; KEEP(f); x += f(x >> 1); }}"
        if step == "q":
            return f"{{ int v[2] = {{2, 1}}; qsort(v, 2, sizeof *v, {child}); x += v[0]; }}"
        if step == "s":
            self._handlers.append(child)
            return f"if (!(x & 7)) raise(SIGRTMIN + {len(self._handlers)});"
        return f"x += {child}(x >> 1);"

    def _inner_body(self, name, side, depth):
        before, after = self._random.choice(FRAMES) if depth else FRAMES[0]
        if self._pad:
            before += f" char pad[{self._pad}]; TOUCH(pad);"
        calls = []
        for index in range(self._random.randint(2, 3)):
            may_signal = len(self._handlers) < 4 and "_s" not in name
            step = self._random.choice("ddddddppllqc" + ("s" if may_signal else ""))
            child = f"{name}_{step}{index}"
            calls.append(self._call(child))
            self._add_function(child, side ^ (step == "l"), depth + 1)
        return " ".join([before, *calls, after])

    def _add_function(self, name, side, depth):
        step = _step(name)
        self._steps[_parent(name)].add("d" if step == "c" else step)
        if step == "c":
            self._steps[name].add("c")
            body = self._random.choice(LIBC_CALLS)
        elif depth == 6 or (depth > 2 and self._random.random() < 0.3):
            body = self._random.choice(LEAVES)
        else:
            body = self._inner_body(name, side, depth)
        body += " KEEP(x); return x;"
        if step == "q":
            head = f"int {name}(const void *l, const void *r)"
            body = "unsigned long x = *(const int *)l * 50; " + body
        elif step == "s":
            head = f"void {name}(int number)"
            body = "unsigned long x = number * 2; " + body.replace("return x;", "return;")
        else:
            head = f"unsigned long {name}(unsigned long x)"
        self._declarations.append(f"NODE {head};")
        self._bodies[side].append(f"NODE {head} {{ {body} }}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    write = commands.add_parser("write", help="write maze.c and libmaze.c")
    score = commands.add_parser("score", help="judge the stacks on standard input")
    for command in (write, score):
        command.add_argument("seed", type=int)
    write.add_argument("folder")
    write.add_argument("--pad", type=int, default=0, help="bytes to add to each inner frame")
    score.add_argument("--show-wrong", action="store_true", help="list the wrong stacks first")
    options = parser.parse_args()
    if options.command == "write":
        Maze(options.seed, options.pad).write(options.folder)
        return
    result = Maze(options.seed).score(sys.stdin.read())
    for stack, count in result.wrong_stacks.most_common() if options.show_wrong else ():
        print(stack, count)
    print(result)


if __name__ == "__main__":
    main()
