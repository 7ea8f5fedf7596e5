"""Made-up recordings for the flame graphs. Each function returns the arguments that read one."""
import random

from support.perfdata import KERNEL, USER
from support.staged import BASE, BUILD_ID, KERNEL_TEXT, PID, TEXT, Stage, link, marks_of, start_recording
from support.story import LOCK, MS, SLEEP, START, WORK, Story

MARKUP = "</script><img src=x>"
SORT = "_ZSt4sortISt16reverse_iteratorISt16reverse_iteratorIPiEEEvv"


def small_tree(folder):
    """From the root down: all, app, _start, main; then MARKUP (10%), parse (55%) and walk (35%).
    Thread 101 has the walks."""
    stage = Stage(folder, ["main", "parse", "walk", SORT, "copy", "read_[k]", MARKUP])
    stage.data.fork(PID, PID, tid=101)
    stage.data.lost(2)
    stage.sample("main", "parse", "copy", period=40)
    stage.sample("main", "parse", "read_[k]", period=15)
    stage.sample("main", "walk", "walk", "copy", period=20, tid=101)
    stage.sample("main", "walk", period=15, tid=101)
    stage.sample("main", MARKUP, SORT, period=10)
    return stage.write()


LINES_SOURCE = """\
#define MARK __asm__ volatile("call .+5\\n1: nop\\n.pushsection .marks\\n.quad 1b\\n.popsection")
static inline __attribute__((always_inline)) void step(void) {
    MARK;
    MARK;
}
void deal(void) {
    MARK; /* </script><img src=x> */
\tMARK;
    step();
}
void play(void) {
    MARK;
    MARK;
    MARK;
}
void _start(void) {
    MARK;
    MARK;
}
"""


def tangled_lines(folder):
    """Random stacks of two threads, a millisecond apart, over functions that each have several lines."""
    (folder / "app.c").write_text(LINES_SOURCE)
    link(folder / "app", folder / "app.c", "-O0", "-g")
    marks, chance = marks_of(folder / "app"), random.Random(1)
    data = start_recording(folder / "app")
    data.fork(PID, PID, tid=101)
    for index in range(120):
        callers = [*chance.choices(marks[:-2], k=chance.randint(0, 3)), chance.choice(marks[-2:])]
        chain = [USER, chance.choice(marks[:-2]), *callers]
        period = chance.randint(1, 999)
        data.sample(PID, tid=chance.choice((PID, 101)), chain=chain, period=period, time=START + index * MS)
    return ["-i", data.write(folder / "perf.data")]


def two_waiters(folder):
    """For 100 ms. Thread 7 runs until 20, waits for a lock until 80, and runs again. Thread 8 sleeps until
    50, is preempted from 60 to 70, and otherwise runs."""
    story = Story()
    story.switch(0, "running")
    story.switch(0, "blocked", SLEEP, pid=8)
    story.wait(20, 80, LOCK)
    story.switch(50, "running", pid=8)
    story.wait(60, 70, WORK, "preempted", pid=8)
    for pid, times in (7, [*range(20), *range(80, 100)]), (8, [*range(50, 60), *range(70, 100)]):
        for time in times:
            story.sample(time + 0.9, WORK + pid, pid)
    story.end(100)
    return ["-i", story.data.write(folder / "perf.data")]


def waits_in_a_library(folder):
    """book blocks for 60 ms through libc, and is preempted in libc for 30. Then 10 ms are spent blocked
    under a stack that shows only libc."""
    stage, story, libc = Stage(folder, ["book"]), Story(), 0x7F0000000000
    story.data.kernel(KERNEL_TEXT, 0x100000)
    story.data.mmap(7, TEXT, 0x1000, stage.program, offset=TEXT - BASE, build_id=BUILD_ID, time=0)
    story.data.mmap(7, libc, 0x1000, folder / "libc.so.6", time=0)
    through_libc = [libc + 0x100, stage.addresses["book"]]
    story.switch(0, "running")
    story.sample(0.5)
    for start, end, state, frames in (
        (1, 61, "blocked", through_libc),
        (62, 92, "preempted", through_libc),
        (93, 103, "blocked", [libc + 0x200]),
    ):
        chain = [KERNEL, KERNEL_TEXT + 8, USER, *frames]
        story.data.sample(7, time=story.at(start), event=story.leaving, chain=chain)
        story.wait(start, end, state=state)
    story.end(104)
    return ["-i", story.data.write(folder / "perf.data")]


def two_builds(folder):
    """For `diff`. Milliseconds under main, before and after: fresh 0 and 100, grown 100 and 300, old 100
    and 0, same 200 and 200."""
    sides = {
        "before": {"grown": 100, "old": 100, "same": 200},
        "after": {"fresh": 100, "grown": 300, "same": 200},
    }
    for side, times in sides.items():
        (folder / side).mkdir()
        stage = Stage(folder / side, ["main", *times])
        for name, time in times.items():
            for _ in range(time):
                stage.sample("main", name, period=MS)
        stage.write()
    return [folder / side / "perf.data" for side in sides]
