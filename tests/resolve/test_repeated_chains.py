"""Commands that count check a repeated chain only once. `script` checks each, so they must agree with it."""
import random
import re
from collections import Counter

from support import harness
from support import perfdata as pd
from support.harness import parse_folded, unspool
from support.jitdump import Jitdump
from support.scene import BASE, CALLER, LEAF, LINK_REGISTER, PID, build

KERNEL_TEXT = 0xFFFF_8000_0800_0000
MODULE = 0xFFFF_8000_0100_0000
NAMES = ("first", "second", "third")


class RepeatedChains(harness.TestCase):
    def assert_counted_as_printed(self, data, *options):
        """Returns the counts."""
        path = data.write(self.scratch() / "perf.data")
        printed = unspool("script", "-F", "comm,ip,sym,dso", "-i", path, *options).stdout
        expected = Counter()
        for sample in printed.strip().split("\n\n"):
            comm, *frames = sample.split("\n")
            expected[(comm.strip(), *map(self.name_of, reversed(frames)))] += 1
        for jobs in (1, 3):
            counted = unspool("folded", "--weight", "samples", "-j", jobs, "-i", path, *options).stdout
            self.assertEqual(parse_folded(re.sub(r";\[incomplete\]|_\[k\]|\+0x\w+", "", counted)), expected)
        return expected

    @staticmethod
    def name_of(line):
        _, name, binary = line.split()
        return name if name != "[unknown]" else "[" + binary.strip("(/[])") + "]"

    def test_whatever_else_differs_between_samples(self):
        leaf = build(self.folder / "leaf.so", arch="arm64", source=LEAF)
        callers = [
            build(self.folder / f"{name}.so", '""', arch="arm64", source=CALLER.replace("caller", name))
            for name in NAMES
        ]
        places = [BASE + index * 2**20 for index in (1, 2)]
        returns = [place + callers[0].symbols["returned"] for place in places]
        sampled = BASE + leaf.symbols["sampled"]

        flags = (pd.FLAG_ID_ALL, pd.FLAG_DEFER)
        event = pd.Event(fields=pd.USUAL | pd.REGS_USER, register_mask=1 << LINK_REGISTER, flags=flags)
        data = pd.Recording(event, arch="aarch64")
        data.kernel(KERNEL_TEXT, 0x1000)
        choose = random.Random(1).choice
        for pid in (PID, PID + 1):
            data.comm(pid, "app")
            leaf.map(data, "/leaf.so", BASE, pid, build_id=leaf.build_id)
        for index in range(6000):
            pid = choose((PID, PID + 1))
            if index % 250 == 0:
                elf = choose(callers)
                elf.map(data, f"/{elf.path.name}", choose(places), pid, build_id=elf.build_id)
            if index % 600 == 0:
                data.mmap(-1, MODULE, 0x1000, f"[{choose(NAMES)}]")
            user_part = [sampled, *(choose(returns) for _ in range(choose(range(3))))]
            kernel_part = choose(([], [pd.KERNEL, MODULE + 8]))
            registers = {LINK_REGISTER: choose(returns)}
            if kernel_part and choose((False, True)):
                data.sample(pid, chain=[*kernel_part, pd.USER_DEFERRED, index], registers=registers)
                data.deferred_chain(pid, index, user_part)
            else:
                data.sample(pid, chain=[*kernel_part, pd.USER, *user_part], registers=registers)
        counts = self.assert_counted_as_printed(data, "--sysroot", self.folder)
        self.assertLessEqual(set(NAMES), {stack[-2] for stack in counts if stack[-1] == "leaf"})

    def test_samples_without_chains(self):
        data = pd.Recording(pd.Event(fields=pd.USUAL & ~pd.CALLCHAIN))
        for index, name in enumerate(NAMES):
            data.mmap(PID, BASE + index * 0x1000, 0x1000, f"/{name}")
        for index in range(30):
            data.sample(PID, BASE + index % 3 * 0x1000)
        counted = unspool("folded", "--weight", "samples", data.write(self.scratch() / "perf.data")).stdout
        leaves = {stack[-1]: count for stack, count in parse_folded(counted).items()}
        self.assertEqual(leaves, {f"[{name}+0x0]": 10 for name in NAMES})

    def test_generated_code_that_is_replaced(self):
        data, dump, folder = pd.Recording(), Jitdump(PID), self.scratch()
        data.comm(PID, "runtime")
        data.mmap(PID, BASE, 0x1000, "//anon")
        data.mmap(PID, 0x1000, 0x1000, f"/jit-{PID}.dump")
        data.mmap(PID, 0x2000, 0x1000, "/mapped-later")
        for index, name in enumerate(NAMES):
            dump.load(data.tick(None), BASE, b"\x90" * 64, name, index)
            for _ in range(10):
                data.sample(PID, BASE + 8)
        (folder / f"jit-{PID}.dump").write_bytes(dump.data)
        counts = self.assert_counted_as_printed(data, "--jit-dir", folder)
        self.assertEqual({stack[-1]: count for stack, count in counts.items()}, dict.fromkeys(NAMES, 10))


if __name__ == "__main__":
    harness.main()
