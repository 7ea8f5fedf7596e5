"""States that are rare in real recordings, staged on a stripped Go program for each architecture."""
import struct

from go.stacks import Disassembly
from go.toolchain import build
from support import harness
from support.harness import parse_folded, unspool
from support.perfdata import REGS_USER, USER, USUAL, Event, Recording, snapshot_event
from support.scene import doctor

PID, SP = 7, 0x7F00_0000


class Staged:
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        program, cls.stripped = build(cls.folder, "work", arch=cls.arch)
        cls.code = Disassembly(program)

    def start(self, name):
        """Of two functions with one name, the smaller is a wrapper."""
        namesakes = [
            function for function in self.code.functions if function.name.removesuffix(".abi0") == name
        ]
        return max(namesakes, key=lambda function: function.size).start

    def after_call(self, caller, callee):
        """The last such call. None stands for one through a register."""
        calls = [
            at for at, target in self.code.calls.items() if target == callee and self.code.name(at) == caller
        ]
        if not calls and not (callee or "").startswith("main."):
            self.skipTest(f"{caller} does not call {callee} in this release")
        self.assertTrue(calls, f"the disassembly has no call of {callee} in {caller}")
        return self.return_address(calls, callee)

    def return_address(self, calls, _):
        return calls[-1] + 4

    def goexit(self):
        return self.start("runtime.goexit") + (1 if self.arch == "x86-64" else 4)

    def resolve(self, event, **sample):
        """The one stack, root first, and why it ended."""
        recording = Recording(event, arch=self.machine)
        recording.comm(PID, "work")
        recording.mmap(PID, self.base, 0x200000, self.stripped)
        recording.sample(PID, abi=1 if self.word == "I" else 2, **sample)
        common = ["--sysroot", "/", "-i", recording.write(self.scratch() / "data")]
        (stack,) = parse_folded(unspool("folded", "--no-inline", *common).stdout)
        ends = doctor(*common)["ends"]
        return ";".join(stack[1:]), *(name for name, count in ends.items() if count)

    def snapshot(self, pc, returns_to, words):
        """Of a function's first instruction."""
        registers = {self.pc: pc, self.sp: SP, **({self.lr: returns_to} if self.lr else {})}
        words = [*([] if self.lr else [returns_to]), *words]
        stack = struct.pack(f"<{len(words)}{self.word}", *words).ljust(1024, b"\0")
        return self.resolve(snapshot_event(self.machine), ip=pc, chain=[], registers=registers, stack=stack)

    def test_an_injected_call_returns_to_an_interrupted_frame(self):
        saved = [self.after_call("main.middle", "main.leaf"), *[0] * (self.arch == "arm64")]
        for injected in ("runtime.asyncPreempt", "runtime.sigpanic"):
            found = self.snapshot(self.start(injected), self.start("main.leaf"), saved + [self.goexit()] * 8)
            self.assertEqual(found, (f"main.middle;main.leaf;{injected}", "root"))

    def test_no_caller_is_taken_from_the_system_stack(self):
        bait = [self.after_call("main.middle", "main.leaf")] * 32
        for switch, callee in (("runtime.morestack", "runtime.newstack"), ("runtime.mcall", None)):
            found = self.snapshot(self.start("main.leaf"), self.after_call(switch, callee), bait)
            self.assertEqual(found, (f"[incomplete];{switch};main.leaf", "stack_switch"))

    def test_a_new_thread_has_none_of_its_parents_callers(self):
        bait = self.after_call("main.middle", "main.leaf")
        found = self.snapshot(self.start("runtime.clone"), bait, [self.goexit()] * 8)
        self.assertEqual(found, ("[incomplete];runtime.clone", "stack_switch"))

    def test_a_threads_root_is_the_caller_of_mstart(self):
        call, root = self.after_call("runtime.mstart", "runtime.mstart0"), self.after_call(
            "runtime.clone", None
        )
        found = self.snapshot(self.start("runtime.mstart0"), call, [root] * 8)
        self.assertEqual(found, ("runtime.clone;runtime.mstart;runtime.mstart0", "root"))

    def test_before_the_switch_the_caller_is_there(self):
        found = self.snapshot(
            self.start("runtime.systemstack"),
            self.after_call("main.middle", "main.leaf"),
            [self.goexit()] * 8,
        )
        self.assertEqual(found, ("main.middle;runtime.systemstack", "root"))


class WithChains(Staged):
    word = "Q"

    def chain(self, *entries, lr=0):
        event = Event(fields=USUAL | REGS_USER, register_mask=1 << (self.lr or self.sp))
        return self.resolve(event, chain=[USER, *entries], registers={self.lr or self.sp: lr})

    def test_the_caller_of_a_leaf_is_restored(self):
        lr, outer = self.after_call("main.middle", "main.leaf"), self.after_call("main.outer", "main.middle")
        found = self.chain(self.start("main.leaf"), outer, self.goexit(), lr=lr)
        self.assertEqual(found, ("main.outer;main.middle;main.leaf", "root"))
        self.assertEqual(self.chain(self.start("main.leaf"), outer, self.goexit()), found)

    def test_a_function_that_also_calls_through_a_pointer_is_not_restored(self):
        outer = self.after_call("runtime.goPanicIndex", "runtime.gopanic")
        self.assertEqual(
            self.chain(self.start("runtime.preprintpanics"), outer, self.goexit()),
            ("runtime.goPanicIndex;[gap];runtime.preprintpanics", "root"),
        )

    def test_duffs_device_has_a_record_that_its_caller_made(self):
        call, outer = self.after_call("main.copier", "runtime.duffcopy"), self.after_call(
            "main.round", "main.copier"
        )
        found = self.chain(self.start("runtime.duffcopy"), call, outer, self.goexit(), lr=call)
        self.assertEqual(found, ("main.round;main.copier;runtime.duffcopy", "root"))
        self.assertEqual(
            self.chain(call, call, outer, self.goexit(), lr=call), ("main.round;main.copier", "root")
        )

    def test_a_chain_is_not_followed_past_the_scheduler(self):
        entries = self.after_call("runtime.park_m", "runtime.schedule"), self.after_call(
            "runtime.mcall", None
        )
        found = self.chain(*entries, self.after_call("main.outer", "main.middle"), self.goexit())
        self.assertEqual(found, ("[incomplete];runtime.mcall;runtime.park_m", "stack_switch"))

    def test_the_frames_of_a_panic_are_no_callers_after_recovery(self):
        if any(function.name == "runtime.(*unwinder).next" for function in self.code.functions):
            self.skipTest("this release restores the frame pointer")
        stale = self.after_call("runtime.goPanicIndex", "runtime.gopanic")
        for name, ordinary_exits in (("main.rescuer", 0), ("main.loopingRescuer", 1)):
            calls = [at for at, to in self.code.calls.items() if to == "runtime.deferreturn"]
            exits = [self.return_address([at], True) for at in calls if self.code.name(at) == name]
            found = sorted(self.chain(at, stale, self.goexit())[0] for at in exits)
            self.assertEqual(
                found, [f"[incomplete];{name}", *[f"runtime.goPanicIndex;{name}"] * ordinary_exits]
            )

    def test_a_chain_that_ends_on_the_system_stack(self):
        call = self.after_call("runtime.nanotime1", None)
        found = self.chain(self.after_call("main.middle", "main.leaf"), call)
        self.assertEqual(found, ("[incomplete];runtime.nanotime1;main.middle", "stack_switch"))


class X86(WithChains, harness.TestCase):
    arch, machine, base, pc, sp, lr = "x86-64", "x86_64", 0x400000, 8, 7, None

    def return_address(self, calls, callee):
        with self.stripped.open("rb") as file:
            file.seek(calls[-1] - self.base)
            has_prefix = file.read(1) == b"\x41"
        return calls[-1] + (5 if callee else 2 + has_prefix)


class Arm64(WithChains, harness.TestCase):
    arch, machine, base, pc, sp, lr = "arm64", "aarch64", 0x10000, 32, 31, 30


class Arm(Staged, harness.TestCase):
    arch, machine, base, pc, sp, lr, word = "arm", "armv7l", 0x10000, 15, 13, 14, "I"

    def test_a_return_goes_through_the_link_register(self):
        name = "gosave_systemstack_switch"
        found = self.snapshot(
            self.after_call(name, "runtime.abort"),
            self.after_call("main.middle", "main.leaf"),
            [self.goexit()],
        )
        self.assertEqual(found, (f"main.middle;{name}", "root"))

    def test_a_call_that_never_returns_does_not_cost_the_link_register(self):
        name = next(
            function.name for function in self.code.functions if function.name.endswith("atomic.Xadd64")
        )
        pc = self.after_call(name, name.replace("Xadd64", "panicUnaligned")) + 4
        found = self.snapshot(pc, self.after_call("main.middle", "main.leaf"), [self.goexit()])
        self.assertEqual(found, (f"main.middle;{name}", "root"))


if __name__ == "__main__":
    harness.main()
