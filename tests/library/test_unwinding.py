"""libunspool's first level: snapshots, memory callbacks and chains, with mappings that are given by hand."""
import os
import random
import struct
from pathlib import Path

from library.calling import (
    BAD_ARGUMENT,
    BAD_INPUT,
    CALLING,
    FAULTED,
    IN_KERNEL,
    MACHINES,
    SOURCE_LINES,
    STACK_ENDS,
    VICTIM,
    Crash,
    command,
    mapping,
    play,
    process,
    session,
    unwind,
)
from support.harness import TestCase, main
from support.scene import Elf
from support.staged import AFTER_CALL, BASE, BUILD_ID, STACK_END, TEXT, Stage, link

CALLERS = ["sized", "outer", "main"]
TRAMPOLINE = """
.type restorer, @function; restorer: mov $15, %rax; syscall; .size restorer, . - restorer
.globl _start; .type _start, @function; _start: hlt; .size _start, . - _start
"""


class RealCrashes(TestCase):
    built = {}

    def crashes(self):
        for arch in MACHINES:
            if arch not in self.built:
                self.built[arch] = Crash(self.scratch(), arch, "-g")
            yield arch, self.built[arch]

    def assert_whole(self, stack, *names):
        self.assertEqual(stack.names[: len(names)], list(names))
        self.assertEqual((stack.names[-1], stack.end, stack.blamed), ("_start", "complete", "-"))

    def test_bytes_a_callback_and_both_give_one_stack(self):
        for arch, crash in self.crashes():
            with self.subTest(arch):
                crash.take("leaf")
                stacks = play(
                    session(),
                    crash.process,
                    unwind(crash.registers, crash.stack),
                    unwind(crash.registers, memory=crash.stack, memory_start=crash.sp),
                    unwind(crash.registers, crash.stack[:21], crash.stack[16:], crash.sp + 16),
                ).stacks
                self.assert_whole(stacks[0], "leaf", *CALLERS)
                self.assertEqual(stacks, [stacks[0]] * 3)
                first, *callers = stacks[0].frames
                pc = crash.registers[crash.machine.pc]
                self.assertEqual(
                    (first.address, first.sp, first.flags, first.source), (pc, crash.sp, 0, "sample")
                )
                self.assertEqual({frame.flags for frame in callers}, {CALLING})
                self.assertEqual(first.build_id, Elf(crash.program).build_id)

    def test_any_subset_of_registers_gives_a_true_beginning(self):
        choose = random.Random(1)
        for arch, crash in self.crashes():
            with self.subTest(arch):
                machine, registers = crash.machine, crash.take("leaf").registers
                usual = [machine.fp, machine.lr]
                subsets = [usual, [], usual[:1], usual[1:]]
                subsets += [[other for other in registers if other != number] for number in registers]
                subsets += [
                    choose.sample(list(registers), choose.randrange(len(registers))) for _ in range(40)
                ]
                kept = [{*subset, machine.pc, machine.sp} & set(registers) for subset in subsets]
                whole, *parts = play(
                    session(),
                    crash.process,
                    *(
                        unwind({n: registers[n] for n in numbers}, crash.stack)
                        for numbers in [registers, *kept]
                    ),
                ).stacks
                self.assertEqual((parts[0], len(parts)), (whole, len(subsets)))
                for numbers, part in zip(kept, parts):
                    self.assertEqual(part.addresses, whole.addresses[: len(part.frames)], numbers)
                    self.assertEqual(
                        part.end, "complete" if part.frames == whole.frames else "no rule", numbers
                    )

    def test_a_call_through_a_null_pointer_shows_its_caller_only_after_a_fault(self):
        for arch, crash in self.crashes():
            with self.subTest(arch):
                crash.take("null")
                calls = (unwind(crash.registers, crash.stack, flags=flags) for flags in (FAULTED, 0))
                faulted, sampled = play(session(), crash.process, *calls).stacks
                self.assert_whole(faulted, "-", *CALLERS)
                self.assertEqual(
                    (sampled.addresses, sampled.frames[0].path, sampled.end), ([0], "-", "bad memory")
                )

    def test_a_callback_reaches_further_than_any_sample(self):
        for arch, crash in self.crashes():
            with self.subTest(arch):
                crash.take("deep")
                by_callback = unwind(crash.registers, memory=crash.stack, memory_start=crash.sp)
                whole, *parts = play(
                    session(),
                    crash.process,
                    by_callback,
                    unwind(crash.registers, crash.stack[:1024]),
                    unwind(crash.registers, crash.stack[:1024], flags=STACK_ENDS),
                    unwind(crash.registers, memory=crash.stack[:1024], memory_start=crash.sp),
                ).stacks
                parts += play(session(max_frames=7), crash.process, by_callback).stacks
                self.assert_whole(whole, "leaf", *["recursive"] * 5001, *CALLERS)
                self.assertEqual(
                    [part.end for part in parts], ["truncated", "bad memory", "bad memory", "depth limit"]
                )
                for part in parts:
                    self.assertEqual(part.frames, whole.frames[: max(7, len(part.frames))])

    def test_lines_and_inlined_functions_come_on_request(self):
        lines = VICTIM.read_text().splitlines()
        read, call = (
            next(n for n, line in enumerate(lines, 1) if text in line)
            for text in ("*nowhere;", "inlined() +")
        )
        for arch, crash in self.crashes():
            with self.subTest(arch):
                calls = crash.take("leaf").process, unwind(crash.registers, crash.stack)
                plain, full = (play(session(flags), *calls).stacks[0] for flags in (0, SOURCE_LINES))
                self.assertEqual(plain.frames[0].symbols, [("leaf", "leaf", "-:0")])
                self.assertEqual(
                    full.frames[0].symbols,
                    [
                        ("inlined", "inlined", f"{VICTIM.resolve()}:{read}"),
                        ("leaf", "leaf", f"{VICTIM.resolve()}:{call}"),
                    ],
                )


class ByHand(TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.stage = Stage(cls.folder, ["main", "work", "_ZN4cafe4brewEi"])
        cls.chain = [cls.stage.addresses[name] for name in ("_ZN4cafe4brewEi", "work", "main", "_start")]
        cls.names = ["cafe::brew", "work", "main", "_start"]

    def code(self, path=None, shift=0, **identity):
        return mapping(
            TEXT + shift, TEXT + shift + 0x1000, path or self.stage.program, TEXT - BASE, **identity
        )

    def snapshot(self):
        sp = STACK_END - 48
        words = [word for index, caller in enumerate(self.chain[1:], 1) for word in (sp + 16 * index, caller)]
        return {6: sp, 7: sp, 8: self.chain[0]}, struct.pack("6Q", *words)

    def test_a_chain_is_checked(self):
        leaf, work, main_, start = self.chain
        whole, padded, false, entered, cut = play(
            session(),
            process(),
            self.code(),
            unwind(chain=self.chain),
            unwind(chain=self.chain + [0] * 123),
            unwind(chain=[leaf, work, 0x1234, main_, start]),
            unwind(chain=[leaf - AFTER_CALL, main_, start]),
            unwind(chain=[leaf, work]),
        ).stacks
        self.assertEqual((whole.names, whole.end), (self.names, "complete"))
        self.assertEqual([frame.source for frame in whole.frames], ["sample", "chain", "chain", "chain"])
        self.assertEqual(whole.frames[0].symbols[0][1], "_ZN4cafe4brewEi")
        self.assertEqual(padded, whole)
        self.assertEqual(false.names, ["cafe::brew", "work", "[gap]", "main", "_start"])
        self.assertEqual(entered.names, ["cafe::brew", "[gap]", "main", "_start"])
        self.assertEqual((cut.end, cut.blamed), ("broken chain", str(self.stage.program)))

    def test_a_thread_in_sigreturn_is_in_its_trampoline_and_not_in_what_follows(self):
        program = self.scratch() / "program"
        program.with_suffix(".s").write_text(TRAMPOLINE)
        link(program, program.with_suffix(".s"))
        registers = {7: STACK_END - 512, 8: Elf(program).symbols["_start"]}
        calls = (unwind(registers, bytes(512), flags=flags) for flags in (IN_KERNEL, 0))
        stacks = play(session(), process(), self.code(program), *calls).stacks
        self.assertEqual([stack.names[0] for stack in stacks], ["restorer", "_start"])

    def test_a_chain_continues_bytes_that_run_out(self):
        registers, stack = self.snapshot()
        calls = (
            unwind(registers, stack[:16]),
            unwind(registers, stack[:16], chain=self.chain),
            unwind(registers),
        )
        stacks = play(session(), process(), self.code(), *calls).stacks
        self.assertEqual(
            [(stack.names, stack.end) for stack in stacks],
            [(self.names[:2], "truncated"), (self.names, "complete"), (self.names[:1], "not recorded")],
        )

    def test_another_file_is_refused(self):
        inode, path = self.stage.program.stat().st_ino, str(self.stage.program)
        for code, end in (
            (self.code(build_id=BUILD_ID), "complete"),
            (self.code(inode=inode), "complete"),
            (self.code(build_id="77" * 20), "file of another build"),
            (self.code(inode=inode + 1), "file of another build"),
            (self.code(self.folder / "gone"), "file missing"),
        ):
            with self.subTest(code):
                answer = play(session(), process(), code, unwind(*self.snapshot()), command("warnings"))
                (stack,) = answer.stacks
                self.assertEqual((stack.names, stack.end), (self.names if end == "complete" else ["-"], end))
                self.assertEqual(any(path in line for line, in answer["warning"]), "another" in end)

    def test_files_are_found_in_a_sysroot_and_by_build_id(self):
        for start, code in (
            (session(sysroot=self.folder), self.code("/app")),
            (session(debug_dir=self.folder), self.code("/opt/renamed", build_id=BUILD_ID)),
        ):
            self.assertEqual(
                play(start, process(), code, unwind(*self.snapshot())).stacks[0].names, self.names
            )

    def test_mappings_come_and_go(self):
        """Against a model: what each page holds."""
        choose, pages, commands, expected = random.Random(2), {}, [], []
        for step in range(300):
            first = choose.randrange(1, 40)
            span = range(first, first + choose.choice((1, 1, 2, 3, 30)))
            if choose.random() < 0.6:
                commands.append(
                    mapping(span.start << 12, span.stop << 12, f"/none/{step}", offset=step << 20)
                )
                pages.update({page: (f"/none/{step}", (step << 20) + (page - first << 12)) for page in span})
            else:
                commands.append(command("unmap", span.start << 12, span.stop << 12))
                pages = {page: held for page, held in pages.items() if page not in span}
            for page in (first - 1, first, span.stop - 1, span.stop, choose.randrange(70)):
                commands.append(command("locate", page << 12, 0))
                expected.append(pages.get(page, ("-", page << 12)))
        stacks = play(session(), process(), *commands).stacks
        self.assertEqual([(stack.frames[0].path, stack.frames[0].offset) for stack in stacks], expected)

    def test_code_that_has_moved_is_not_taken_from_the_cache(self):
        moved = unwind(chain=[address + 0x10000 for address in self.chain])
        before, gone, after = play(
            session(),
            process(),
            self.code(),
            unwind(chain=self.chain),
            command("unmap", 0, 2**64 - 1),
            self.code(shift=0x10000),
            unwind(chain=self.chain),
            moved,
        ).stacks
        self.assertEqual((gone.names, gone.end), (["-"], "bad memory"))
        self.assertEqual([frame.offset for frame in after.frames], [frame.offset for frame in before.frames])

    def test_a_return_address_is_named_by_its_call(self):
        entry = self.stage.addresses["work"] - AFTER_CALL
        located = (
            command("locate", entry + step, flags) for step, flags in ((0, 0), (1, CALLING), (0, CALLING))
        )
        names = [stack.names[0] for stack in play(session(), process(), self.code(), *located).stacks]
        self.assertEqual(names[:2], ["work", "work"])
        self.assertNotEqual(names[2], "work")

    def test_generated_code_is_named_by_the_perf_map(self):
        (self.folder / "tmp").mkdir()
        (self.folder / "tmp/perf-77.map").write_text("7000 20 compiled loop\n")
        calls = session(sysroot=self.folder), process(pid=77), mapping(0x7000, 0x8000, None)
        stacks = play(*calls, command("locate", 0x7010, 0), command("locate", 0x7030, 0)).stacks
        self.assertEqual(
            [(s.names, s.frames[0].path) for s in stacks], [(["compiled loop"], "//anon"), (["-"], "//anon")]
        )

    def test_a_running_process_has_its_maps_and_its_vdso(self):
        vdso = next(line for line in Path("/proc/self/maps").read_text().splitlines() if "[vdso]" in line)
        start, end = (int(edge, 16) for edge in vdso.split()[0].split("-"))
        located = (command("locate", address, 0) for address in range(start, end, 8))
        stacks = play(session(), process(None, os.getpid()), command("maps", None), *located).stacks
        self.assertEqual({stack.frames[0].path for stack in stacks}, {"[vdso]"})
        self.assertTrue(any("clock_gettime" in stack.names[0] for stack in stacks))

    def test_maps_may_be_saved_in_any_way(self):
        text = f"{TEXT:x}-{TEXT + 0x1000:x} r-xp {TEXT - BASE:08x} 00:00 0    {self.stage.program}\r\n"
        for encoding in ("utf-8-sig", "utf-16"):
            (self.folder / "maps").write_bytes(text.encode(encoding))
            answer = play(
                session(), process(), command("maps", self.folder / "maps"), unwind(chain=self.chain)
            )
            self.assertEqual(answer.stacks[0].names, self.names)

    def test_an_error_names_its_cause_and_changes_nothing(self):
        registers, stack = self.snapshot()
        errors = [
            (mapping(2, 2, "/a"), BAD_ARGUMENT, "is empty"),
            (mapping(1, 2, "/a", build_id="ab" * 33), BAD_ARGUMENT, "33 bytes"),
            (command("unmap", 2, 1), BAD_ARGUMENT, "no range"),
            (command("maps", None), BAD_ARGUMENT, "without a pid"),
            (command("maps", self.folder / "none"), BAD_INPUT, "none: No such file"),
            (command("maps", self.folder / "app.s"), BAD_INPUT, "app.s lists no mappings"),
            (command("locate", 1, 2), BAD_ARGUMENT, "unknown flags"),
            (unwind({7: 1}, stack), BAD_ARGUMENT, "needs the pc"),
            (unwind({8: 1}, stack), BAD_ARGUMENT, "needs sp"),
            (unwind(registers, stack, flags=1 << 40), BAD_ARGUMENT, "unknown flags"),
            (command("unwind", 0, 1, None, None, 0, None, None), BAD_ARGUMENT, "is null"),
        ]
        answer = play(
            session(),
            process("vax"),
            process(),
            self.code(),
            *(error[0] for error in errors),
            unwind(registers, stack),
        )
        self.assertEqual(len(answer["error"]), len(errors) + 1)
        for (status, message), (_, expected, text) in zip(
            answer["error"], [(None, BAD_ARGUMENT, "vax"), *errors]
        ):
            self.assertEqual(int(status), expected, message)
            self.assertIn(text, message)
        self.assertEqual(answer.stacks[0].names, self.names)
        ((status, message),) = play(session(sysroot=self.folder / "none"), process())["error"]
        self.assertEqual((int(status), "none: No such file" in message), (BAD_INPUT, True))


if __name__ == "__main__":
    main()
