"""The commands of docs/finding-a-stall.md, run as they are printed, show what the page says."""
import os
import re
import shutil
import unittest
from pathlib import Path
from typing import NamedTuple

from flamegraph.contents import BLOCKED, data_in, stacks_of
from support import harness
from support.harness import ROOT, UNSPOOL, need, need_perf, parse_folded, run
from waits.self_timed import NOBODY

BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs/finding-a-stall.md").read_text(), re.S | re.M)
START, CONVOY, BY_TIME, MOMENT, FLAME_GRAPH = (text for language, text in BLOCKS if language == "sh")
CONVOY_TABLE, MOMENT_STACKS = (text for language, text in BLOCKS if not language)
MS, CLERKS = 10**6, 4
FIRST_STALL = 700 * MS


class Wait(NamedTuple):
    tid: int
    start: int
    end: int
    names: list


def nanoseconds(seconds):
    whole, _, fraction = seconds.partition(".")
    return int(whole + fraction.ljust(9, "0"))


def rows_of(report):
    """The share with children, and the columns after Self."""
    rows = re.findall(r"^ *([\d.]+)% +[\d.]+% +(.*)", report, re.M)
    return [(float(share), *rest.split()) for share, rest in rows]


def shares_of(report):
    return {function: share for share, *_, function in rows_of(report)}


def shown_stacks():
    """{pattern: weight}"""
    shown = parse_folded(MOMENT_STACKS)
    return {re.escape(";".join(stack)).replace(r"\.\.\.;", "(.*;)?"): shown[stack] for stack in shown}


class ThisUser(harness.TestCase):
    """Only one test needs an idle machine. The others take the times from the recording."""

    user = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("gcc")
        need_perf()
        cls.folder.chmod(0o777)
        (cls.folder / "examples").mkdir()
        shutil.copy(ROOT / "examples/shop.c", cls.folder / "examples")
        shutil.copy(UNSPOOL, cls.folder)
        cls.printed = cls.follow(START)
        cls.waits = []
        script = cls.follow("unspool script --weight off-cpu --ns -F tid,time,period,ip,sym")
        for tid, time, length, frames in re.findall(r"(\d+) +([\d.]+): +(\d+) *\n((?:\t.*\n)*)", script):
            start, names = nanoseconds(time), [line.split()[1] for line in frames.splitlines()]
            cls.waits.append(Wait(int(tid), start, start + int(length), names))
        cls.fetches = cls.blocked_in("fetch_prices")

    @classmethod
    def follow(cls, commands):
        environment = {**os.environ, "PATH": f"{cls.folder}:{os.environ['PATH']}", "HOME": str(cls.folder)}
        return run("sh", "-ec", commands, cwd=cls.folder, env=environment, user=cls.user).stdout

    @classmethod
    def blocked_in(cls, function):
        waits = (wait for wait in cls.waits if {function, "[blocked]"} <= set(wait.names))
        return sorted(waits, key=lambda wait: wait.start)

    def samples_kernel(self):
        return "context-switches" in self.follow("unspool evlist")

    def clerks_time(self, weight):
        return parse_folded(self.follow(f"unspool folded --weight {weight} --comm clerk"))

    def test_the_report_blames_a_function_that_has_little_of_the_time(self):
        self.assertRegex(self.printed, r"^\d+ orders\n")
        own = [function for _, _, binary, function, *_ in rows_of(self.printed) if binary == "shop"]
        self.assertEqual(own[0], "look_up_price")
        running, wall = (sum(self.clerks_time(weight).values()) for weight in ("period", "wall"))
        self.assertGreater(wall, 0.9 * CLERKS * 3000 * MS)
        self.assertLess(running, wall / 5)

    def test_the_table_of_the_convoy(self):
        table, waits = self.follow(CONVOY), self.clerks_time("off-cpu")
        self.assertIn(CONVOY_TABLE.splitlines()[0], table)
        shares = shares_of(table)
        for function in shares_of(CONVOY_TABLE):
            time = sum(length for stack, length in waits.items() if function in stack[1:])
            self.assertAlmostEqual(shares[function], 100 * time / sum(waits.values()), delta=0.006)
        self.assertNotIn("pthread_mutex_lock", shares)

    def test_on_an_idle_machine_one_clerk_is_at_the_device_and_three_stand_behind_it(self):
        shares = shares_of(self.follow(CONVOY.replace("--dsos shop ", "")))
        # Late timers and clerks without a processor cost orders, and a recorder without one misses looks.
        orders, unseen = int(self.printed.split()[0]), shares.get("[unseen]", 0)
        if orders < 300 or unseen > 5 and not self.samples_kernel():
            self.skipTest(f"the machine is busy: {orders} orders, and {unseen}% of the waits [unseen]")
        for function, share in shares_of(CONVOY_TABLE).items():
            self.assertAlmostEqual(shares[function], share, delta=15, msg=function)
        self.assertAlmostEqual(shares["flush_journal"] / shares["log_order"], 1 / 4, delta=0.1)
        self.assertAlmostEqual(shares["pthread_mutex_lock"] / shares["log_order"], 3 / 4, delta=0.1)

    def test_the_heaviest_rows_are_the_fetches_which_come_a_second_apart(self):
        self.assertEqual(len(self.fetches), 3)
        for earlier, later in zip(self.fetches, self.fetches[1:]):
            self.assertGreater(later.start - earlier.start, 990 * MS)
        rows = rows_of(self.follow(BY_TIME))
        self.assertEqual([function for *_, function in rows[:3]], ["look_up_price"] * 3)
        for _, time, _ in rows[:3]:
            moment = nanoseconds(time)
            self.assertTrue(any(each.start - 100 * MS < moment < each.end for each in self.fetches), rows)

    def longest_stall(self):
        """From when until when all clerks wait for the prices, while those are fetched."""
        stalls = []
        for fetch in self.fetches:
            stalled = {
                wait.tid: wait
                for wait in self.blocked_in("pthread_rwlock_rdlock")
                if wait.start < fetch.end and fetch.start < wait.end
            }
            if len(stalled) == CLERKS:
                waits = fetch, *stalled.values()
                stalls.append((max(wait.start for wait in waits), min(wait.end for wait in waits)))
        self.assertTrue(stalls, "the clerks never waited all at once")
        return max(stalls, key=lambda stall: stall[1] - stall[0])

    def test_in_the_stall_the_clerks_wait_while_the_main_thread_fetches(self):
        """The page's range is moved into the stall, since a busy machine delays that."""
        given = re.search(r"\+([\d.]+),\+([\d.]+)", MOMENT)
        first, last = map(nanoseconds, given.groups())
        fetch, origin = self.fetches[0], min(wait.start for wait in self.waits)
        self.assertGreaterEqual(fetch.start - origin, FIRST_STALL)
        self.assertTrue(FIRST_STALL < first < last < FIRST_STALL + fetch.end - fetch.start)

        start, end = self.longest_stall()
        length = min(last - first, (end - start) * 3 // 4)
        moved = (start + end - length) // 2 - origin
        command = MOMENT.replace(given[0], f"+{moved / 1e9:.9f},+{(moved + length) / 1e9:.9f}")
        found = parse_folded(self.follow(command))
        self.assertEqual(len(found), 2, found)
        for pattern, weight in shown_stacks().items():
            threads = weight // (last - first + 1)  # a range has both its ends
            matching = [time for stack, time in found.items() if re.fullmatch(pattern, ";".join(stack))]
            self.assertEqual(matching, [threads * (length + 1)], found)

    def test_the_flame_graph_has_both_stacks(self):
        self.follow(FLAME_GRAPH)
        stacks = stacks_of(data_in((self.folder / "shop.html").read_text()), BLOCKED)
        for pattern in shown_stacks():
            self.assertTrue(any(re.fullmatch(pattern, ";".join(stack)) for stack in stacks), pattern)


class OrdinaryUser(ThisUser):
    """The stacks of waits come from looks."""

    user = NOBODY

    @classmethod
    def setUpClass(cls):
        if os.geteuid() or Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
            raise unittest.SkipTest("needs root, and kernel.perf_event_paranoid at 2")
        super().setUpClass()


if __name__ == "__main__":
    harness.main()
