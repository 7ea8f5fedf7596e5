"""Recordings of stacks that a test spells out, over a real x86-64 program with functions of those names.

    stage = Stage(folder, ["main", "work"])
    stage.sample("main", "work", period=5)
    stage.write()
"""
from support.harness import compiler, run
from support.perfdata import KERNEL, USER, Recording

BASE, TEXT, FUNCTION_SIZE = 0x400000, 0x401000, 16
AFTER_CALL = 6  # from a function's start; its frame record is linked there
BUILD_ID = "5a" * 20
KERNEL_TEXT = 0xFFFFFFFF81000000
STACK_END = 0x7FFF0000
PID = 100

FUNCTION = """
    .balign 16
    .globl {0}
    .type {0}, @function
{0}:
    .cfi_startproc
    {1}
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    call *%rax
    nop
    pop %rbp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size {0}, . - {0}
"""


def link(program, source, *flags):
    """A program without libc, whose code starts at TEXT."""
    run(
        *compiler("x86-64"),
        "-nostdlib",
        "-static",
        f"-Wl,--build-id=0x{BUILD_ID}",
        *flags,
        source,
        "-o",
        program,
    )


def marks_of(program):
    """The addresses in its section .marks."""
    objcopy = compiler("x86-64")[0].replace("gcc", "objcopy")
    run(objcopy, f"--dump-section=.marks={program}.marks", program, f"{program}.copy")
    marks = program.with_suffix(".marks").read_bytes()
    return [int.from_bytes(marks[at : at + 8], "little") for at in range(0, len(marks), 8)]


def start_recording(program, *events, comm="app"):
    data = Recording(*events)
    data.features[11] = data.pack("I", 3) + b"".join(map(data.string, ["perf", "record", comm]))
    data.kernel(KERNEL_TEXT, 0x100000)
    data.comm(PID, comm)
    data.mmap(PID, TEXT, 0x100000, program, offset=TEXT - BASE, build_id=BUILD_ID)
    return data


class Stage:
    """Names may hold any byte but zero; those that end in "_[k]" are the kernel's."""

    def __init__(self, folder, names, *events, comm="app"):
        self.folder, self.program = folder, folder / "app"
        user = ["_start", *(name for name in names if not name.endswith("_[k]"))]
        kernel = ["_text_[k]", *(name for name in names if name.endswith("_[k]")), "_etext_[k]"]
        self.addresses = {
            name: start + index * FUNCTION_SIZE + AFTER_CALL
            for start, group in ((TEXT, user), (KERNEL_TEXT, kernel))
            for index, name in enumerate(group)
        }
        self.build(user)
        lines = [f"{self.addresses[name] - AFTER_CALL:x} T {name[:-4]}\n" for name in kernel]
        (folder / "kallsyms").write_text("".join(lines))
        self.data = start_recording(self.program, *events, comm=comm)

    def build(self, names):
        """The assembler would refuse some names, so they replace harmless ones in the linked file."""
        wanted = [name.encode("utf-8", "surrogateescape") for name in names[1:]]
        stand_ins = [f"f{index:06}_".ljust(len(name) + 8, "x") for index, name in enumerate(wanted)]
        source = self.folder / "app.s"
        source.write_text(
            FUNCTION.format("_start", ".cfi_undefined %rip")
            + "".join(FUNCTION.format(s, "") for s in stand_ins)
        )
        link(self.program, source)
        image = self.program.read_bytes()
        for stand_in, name in zip(stand_ins, wanted):
            image = image.replace(stand_in.encode(), name.ljust(len(stand_in), b"\0"))
        self.program.write_bytes(image)

    def sample(self, *names, whole=True, pid=PID, **fields):
        """`names` are root first. A `whole` stack starts with _start as well."""
        entries = [self.addresses[name] for name in reversed(("_start",) * whole + names)]
        kernel = [entry for entry in entries if entry >= KERNEL_TEXT]
        chain = [KERNEL, *kernel] * bool(kernel) + [USER, *entries[len(kernel) :]]
        self.data.sample(pid, chain=chain, **fields)

    def snapshot(self, *names):
        """For a snapshot_event(): the registers and the stack of a whole stack of these names."""
        callers = [self.addresses[name] for name in reversed(("_start", *names[:-1]))]
        sp = STACK_END - 16 * len(callers)
        words = [word for index, caller in enumerate(callers) for word in (sp + 16 * (index + 1), caller)]
        ip = self.addresses[names[-1]]
        self.data.sample(PID, ip=ip, chain=[], registers={6: sp, 7: sp, 8: ip}, stack=self.data.words(words))

    def write(self):
        """Returns the arguments with which unspool reads it."""
        self.path = self.data.write(self.folder / "perf.data")
        return ["-i", self.path, "--kallsyms", self.folder / "kallsyms"]


def inlining_program(folder):
    """A recording of two samples on a line that was inlined twice: the arguments that read it.

    The stack is _start (app.c:5) -> outer (app.c:4) -> middle (app.c:3) -> inner (usr/include/lib.h:2)."""
    mark = r'__asm__ volatile("1: nop\n.pushsection .marks\n.quad 1b\n.popsection")'
    always = "static inline __attribute__((always_inline))"
    (folder / "usr/include").mkdir(parents=True)
    (folder / "usr/include/lib.h").write_text(f"{always} void inner(void) {{\n{mark}; }}\n")
    (folder / "app.c").write_text(
        f'#include "{folder}/usr/include/lib.h"\n\n'
        f"{always} void middle(void) {{ inner(); }}\n"
        "__attribute__((noinline)) void outer(void) { middle(); }\n"
        f"void _start(void) {{ outer(); {mark}; }}\n"
    )
    link(folder / "app", folder / "app.c", "-O0", "-g")
    marks = marks_of(folder / "app")
    data = start_recording(folder / "app")
    for _ in range(2):
        data.sample(PID, chain=[USER, *marks[:2]])
    return ["-i", data.write(folder / "perf.data")]
