"""Samples that a test spells out, over a program in assembly whose labels "at_NAME" name places."""
import struct
from pathlib import Path

from support import harness
from support.harness import compiler, parse_folded, run, unspool
from support.perfdata import KERNEL, REGS_USER, USER, USUAL, Event, Recording, snapshot_event
from support.scene import doctor

PID = 7
SP = 0x7F00_0000
VDSO = 0x7000_0000


class Staged(harness.TestCase):
    prefix = ""  # of the file in programs/

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        source = Path(__file__).with_name("programs") / f"{cls.prefix}{cls.arch}.s"
        program = cls.folder / "program"
        run(
            *compiler(cls.arch),
            "-nostdlib",
            "-static",
            "-no-pie",
            "-Wl,-Ttext-segment=0x400000,-z,noseparate-code",
            source,
            "-o",
            program,
        )
        symbols = [line.split() for line in run("nm", program).stdout.splitlines()]
        cls.at = {name[3:]: int(address, 16) for address, _, name in symbols if name.startswith("at_")}
        run(f"{harness.TRIPLES[cls.arch]}-strip", "--discard-all", program)

    def address(self, place):
        return self.at.get(place, place)

    def resolve(self, event, *options, kernel=None, path="/program", **sample):
        """The one stack, root first, and why it ended."""
        recording = Recording(event, arch=kernel or self.machine)
        recording.comm(PID, "program")
        recording.mmap(PID, 0x400000, 0x1000, path)
        recording.mmap(PID, VDSO, 0x1000, "[vdso]", build_id="ab" * 20)
        recording.mmap(PID, VDSO + 0x1000, 0x1000, "[sigpage]")
        recording.sample(PID, **sample)
        data = self.scratch() / "data"
        recording.write(data)
        common = ["--sysroot", self.folder, "-i", data, *options]
        (stack,) = parse_folded(unspool("folded", *common).stdout)
        (end,) = [name for name, count in doctor(*common)["ends"].items() if count]
        return (
            ";".join(frame.split("+")[0].strip("[]") for frame in stack[1:] if not frame.endswith("_[k]")),
            end,
        )

    def chain(self, *places, lr=None, options=(), in_kernel=False, **others):
        event = Event(fields=USUAL | REGS_USER, register_mask=1 << self.lr) if lr else Event()
        chain = [*([KERNEL, 2**63] if in_kernel else []), USER, *map(self.address, places)]
        registers = {self.lr: self.address(lr)} if lr else None
        return self.resolve(event, *options, chain=chain, registers=registers, abi=self.abi, **others)

    def snapshot(self, pc, words, room=8192, more=None, **others):
        registers = {
            self.pc: self.address(pc),
            self.sp: SP,
            **{k: self.address(v) for k, v in (more or {}).items()},
        }
        stack = struct.pack(f"<{len(words)}{'I' if self.abi == 1 else 'Q'}", *map(self.address, words))
        event = snapshot_event(others.get("kernel", self.machine), room)
        sample = {"ip": self.address(pc), "chain": [], **others}
        return self.resolve(event, registers=registers, stack=stack, abi=self.abi, **sample)
