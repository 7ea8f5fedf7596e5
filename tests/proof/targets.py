"""What every case must reach, whatever its toolchain, and the cases that are known not to."""
import re
from typing import NamedTuple


class Target(NamedTuple):
    """Per cent of a case's steps."""

    exact: float  # at least, of the steps that are not excused
    with_caller: float = 0  # at least: exact, or with a true frame beyond the first
    wrong: float = 0  # at most; a misled step is a wrong one
    excused: float = 0.3  # at most: escaping or lost


SNAPSHOT_WITH_TABLE = Target(exact=99.9)
SNAPSHOT_WITHOUT_TABLE = Target(exact=99, wrong=0.1)
# A chain lacks frames beyond repair, and on 32-bit ARM hardly ever reaches the root.
CHAINS = {
    "x86-64": Target(exact=30, with_caller=50),
    "arm64": Target(exact=85, with_caller=90),
    "arm": Target(exact=0, with_caller=25),
}


class Allowance(NamedTuple):
    cases: str  # a regular expression for their names
    limits: dict  # in place of the target's
    reason: str


# What the program or its libraries make unknowable.
LIMITS = (
    Allowance(r"c\+\+", {"excused": 7}, "the C++ runtime overwrites its own frame to deliver an exception"),
    Allowance(
        r"^(arm|thumb)/.*c\+\+", {"excused": 20}, "libgcc's unwinder runs cleanups with its lr overwritten"
    ),
    Allowance(
        r"^(arm|thumb)/clang/O[2s]/(?!c\+\+)",
        {"excused": 10},
        "clang saves no lr in a function that never returns",
    ),
    Allowance(
        r"^x86-64/.*c\+\+.*/chain",
        {"exact": 2, "with_caller": 20, "excused": 3},
        "libgcc and libstdc++ have no frame records",
    ),
)
# Where unspool falls short.
KNOWN_MISSES = ()


def target_of(case):
    if case.input == "chain":
        target = CHAINS[case.build.arch]
    else:
        target = SNAPSHOT_WITHOUT_TABLE if case.table == "none" else SNAPSHOT_WITH_TABLE
    for allowance in LIMITS + KNOWN_MISSES:
        if re.search(allowance.cases, case.name):
            target = target._replace(**allowance.limits)
    return target


def shortfall(case, counts):
    """How the case misses its target, or None."""
    target, steps = target_of(case), counts["steps"]
    wrong, excused = counts["wrong"] + counts["misled"], counts["escaping"] + counts["lost"]
    if 100 * wrong > target.wrong * steps:
        return f"{wrong} of {steps} steps are wrong or misled, over {target.wrong}%"
    if 100 * excused > target.excused * steps:
        return f"{excused} of {steps} steps are escaping or lost, over {target.excused}%"
    if 100 * counts["exact"] < target.exact * (steps - excused):
        return f"{counts['exact']} of {steps - excused} steps are exact, under {target.exact}%"
    if 100 * counts["with_caller"] < target.with_caller * steps:
        return f"{counts['with_caller']} of {steps} steps have a caller, under {target.with_caller}%"
    return None
