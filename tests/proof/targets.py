"""What every case must reach, whatever its toolchain, and the cases that are known not to."""
import re
from typing import NamedTuple


class Target(NamedTuple):
    """Per cent of a case's steps."""

    exact: float  # at least, of the steps that are not excused
    with_caller: float = 0  # at least: exact, or with a true frame beyond the first
    wrong: float = 0  # at most; a misled step is a wrong one
    excused: float = 0.3  # at most: escaping, lost or switched


SNAPSHOT_WITH_TABLE = Target(exact=99.9)
SNAPSHOT_WITHOUT_TABLE = Target(exact=99, wrong=0.1)
# A chain lacks frames beyond repair, and on 32-bit ARM hardly ever reaches the root.
CHAINS = {
    "x86-64": Target(exact=30, with_caller=50),
    "arm64": Target(exact=85, with_caller=90),
    "arm": Target(exact=0, with_caller=20),
    "riscv64": Target(exact=7, with_caller=40),
    "i386": Target(exact=20, with_caller=40),
}


class Allowance(NamedTuple):
    cases: str  # a regular expression for their names
    limits: dict  # in place of the target's
    reason: str

    def covers(self, case):
        return re.search(self.cases, case.name)


# What the program or its libraries make unknowable.
LIMITS = (
    Allowance(
        r"^(x86-64|i386)/.*/(stacks|retpoline).*/chain",
        {"exact": 14, "with_caller": 30},
        "these short programs spend most steps in libc, which has no frame records",
    ),
    Allowance(
        r"^arm64/.*/stacks.*/chain", {"exact": 60, "with_caller": 75}, "a chain does not show a fiber's root"
    ),
    Allowance(r"c\+\+", {"excused": 7}, "the C++ runtime overwrites its own frame to deliver an exception"),
    Allowance(r"^riscv64/.*c\+\+", {"excused": 10}, "gcc 14's libgcc takes more steps for that"),
    Allowance(
        r"^(arm|thumb)/.*c\+\+", {"excused": 20}, "libgcc's unwinder runs cleanups with its lr overwritten"
    ),
    Allowance(
        r"^(arm|thumb)/clang/\w+/(?!c\+\+)",
        {"excused": 10},
        "clang saves no lr in a function that never returns",
    ),
    Allowance(
        r"^(x86-64|i386)/.*c\+\+.*/chain",
        {"exact": 2, "with_caller": 20, "excused": 3},
        "libgcc and libstdc++ have no frame records",
    ),
    Allowance(
        r"^riscv64/.*c\+\+.*/chain",
        {"exact": 0.5, "with_caller": 20},
        "libgcc and libstdc++ have no frame records, and the kernel's walk cannot pass them",
    ),
    Allowance(r"/stacks", {"excused": 15}, "a context's registers are kept in memory that no snapshot holds"),
    Allowance(
        r"^arm64/.*/stacks", {"excused": 18}, "glibc 2.41's swapcontext keeps its return address there too"
    ),
)
# Where unspool falls short.
KNOWN_MISSES = (
    Allowance(r"^arm64/.*/outlined-random", {"exact": 99.5}, "an outlined piece of code can move sp"),
    Allowance(
        r"/retpoline-thunk.*/snapshot", {"exact": 99.5}, "a computed goto enters the thunk with a frame"
    ),
    Allowance(
        r"^i386/.*/retpoline-thunk-bare/", {"exact": 99}, "the arguments that its labels push are not counted"
    ),
    Allowance(
        r"^(riscv64|i386)/.*/bare-records/none/stripped/chain",
        {"exact": 0},
        "with neither tables nor symbols, nothing shows that no caller was skipped",
    ),
    Allowance(
        r"^i386/gcc/O2/.*c\+\+.*/snapshot",
        {"exact": 98.5},
        "in a cold part, nothing shows whether libgcc's unwinder has replaced the frame pointer yet",
    ),
    Allowance(
        r"^(arm|thumb)/.*/stacks.*/snapshot",
        {"exact": 92},
        "on 32-bit ARM, getcontext and setcontext keep their return address in the context",
    ),
    Allowance(
        r"^(x86-64|i386)/.*/stacks.*/chain",
        {"wrong": 1},
        "outside its first function's record, a coroutine has the frame pointer of the code that made it",
    ),
    Allowance(
        r"^(x86-64|arm64|riscv64)/.*/stacks.*/snapshot",
        {"exact": 99.5},
        "nothing shows where a stripped switch starts",
    ),
    Allowance(r"^i386/.*/stacks.*/stripped/snapshot", {"exact": 99.2}, "the same, in a shorter program"),
    Allowance(r"^(arm|thumb).*/stacks", {"wrong": 0.2}, "setcontext is entered or left with a stale lr"),
    Allowance(
        r"^arm64/.*/stacks",
        {"wrong": 1.8},
        "glibc 2.41's __startcontext jumps to it, and passes for its caller",
    ),
    Allowance(r"^arm64/.*/stacks.*/snapshot", {"exact": 97.8}, "those steps are not exact either"),
    Allowance(
        r"^(arm|thumb)/\w+/(O0/c\+\+|O2/c\+\+-records)/.*/snapshot",
        {"exact": 99},
        "libgcc's unwinder may have overwritten the frame pointer that its callers need",
    ),
    Allowance(
        r"^thumb/gcc/O2/shared-c\+\+/",
        {"exact": 99},
        "called through a stub, libgcc's wrapper does not show which copy of its return address is left",
    ),
    Allowance(
        r"^arm64-pac/clang/\w+/(bare-)?records/.*/chain",
        {"wrong": 0.05},
        "a signal just before the system call of raise() is placed at that call",
    ),
    Allowance(
        r"^arm64.*c\+\+.*/snapshot",
        {"wrong": 0.1},
        "with gcc 14's libgcc, the last instructions of an exception's landing mislead",
    ),
)


def target_of(case):
    if case.input == "chain":
        target = CHAINS[case.build.arch]
    else:
        target = SNAPSHOT_WITHOUT_TABLE if case.table == "none" else SNAPSHOT_WITH_TABLE
    for allowance in LIMITS + KNOWN_MISSES:
        if allowance.covers(case):
            target = target._replace(**allowance.limits)
    return target


def shortfall(case, counts):
    """How the case misses its target, or None."""
    target, steps = target_of(case), counts["steps"]
    wrong, excused = (
        counts["wrong"] + counts["misled"],
        counts["escaping"] + counts["lost"] + counts["switched"],
    )
    if 100 * wrong > target.wrong * steps:
        return f"{wrong} of {steps} steps are wrong or misled, over {target.wrong}%"
    if 100 * excused > target.excused * steps:
        return f"{excused} of {steps} steps are escaping, lost or switched, over {target.excused}%"
    if 100 * counts["exact"] < target.exact * (steps - excused):
        return f"{counts['exact']} of {steps - excused} steps are exact, under {target.exact}%"
    if 100 * counts["with_caller"] < target.with_caller * steps:
        return f"{counts['with_caller']} of {steps} steps have a caller, under {target.with_caller}%"
    return None
