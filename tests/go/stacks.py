#!/usr/bin/env python3
"""Judges the stacks of a recording of a stripped Go program by the disassembly of its unstripped twin.

    stacks.py PROGRAM RECORDING [OPTION...]     counts the verdicts

A caller is true if it follows a call that is indirect, or leads to the frame below by tail calls at most.
"""
import bisect
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.harness import need, run, unspool  # noqa: E402
from symbol.naming import Symbol  # noqa: E402

BRANCH = re.compile(r"^ *([0-9a-f]+):\s+(call\w*|j\w+|blr|br|blx|bx|bl?(?:\.?[a-z]{2})?)\s+(\S+)", re.M)
FRAME = re.compile(r"\s*([0-9a-f]+) (.*) \((.*?)\)(?: via (\S+))?$")
SWITCHES = re.compile(
    r"(runtime\.(systemstack|mcall|morestack|asmcgocall|cgocallback|clone|nanotime1|walltime1?|vdsoCall|gogo)"
    r"|gogo|time\.now)$"
)
INJECTED = ("runtime.asyncPreempt", "runtime.sigpanic", "runtime.sigpanic0")


class Disassembly:
    def __init__(self, program):
        need("llvm-nm", "llvm-objdump")
        rows = re.findall(r"^(\w+) (\w+) [tT] (.+)$", run("llvm-nm", "-nS", program).stdout, re.M)
        self.functions = [
            Symbol(name, int(start, 16), int(size, 16)) for start, size, name in rows if int(size, 16)
        ]
        self.starts = [function.start for function in self.functions]
        self.calls, self.jumps = {}, defaultdict(set)
        triple = ["--triple=armv7"] * ("ARM\n" in run("readelf", "-h", program).stdout)
        text = run("llvm-objdump", "-d", "--no-show-raw-insn", *triple, program).stdout
        for address, mnemonic, operand in BRANCH.findall(text):
            address, target = int(address, 16), self.name(int(operand, 16)) if operand[:2] == "0x" else None
            if re.fullmatch(r"call\w*|bl[rx]?|bl[a-z]{2}", mnemonic):
                self.calls[address] = target
            elif target:
                self.jumps[self.name(address)].add(target)
        for name in ("runtime.systemstack", "runtime.reflectcall"):
            self.jumps[name].add(None)
        self.call_addresses = sorted(self.calls)

    def name(self, address):
        function = self.functions[bisect.bisect(self.starts, address) - 1]
        name = function.name.removesuffix(".abi0").partition("[")[0].replace("·", ".")
        return name if address - function.start < function.size else "?"

    def leads_to(self, start, goal, depth=3):
        """None stands for the target of an indirect call or jump."""
        return (
            start in (None, goal)
            or depth
            and any(self.leads_to(to, goal, depth - 1) for to in self.jumps[start])
        )

    def is_true_caller(self, address, callee):
        """`address` lies in a call, or just after it."""
        call = self.call_addresses[bisect.bisect_left(self.call_addresses, address) - 1]
        return address - call <= 7 and self.leads_to(self.calls[call], callee)


def judge(code, frames):
    """`frames` are (address, name, file, via), innermost first."""
    names = [name for _, name, _, _ in frames]
    for index, (address, name, file, via) in enumerate(frames):
        if not via or not file.endswith("-stripped"):
            continue
        is_calling = via not in ("sample", "signal") and names[index - 1] not in INJECTED
        if name == "[unknown]":
            return "unnamed"
        if name.partition("[")[0] not in (code.name(address), code.name(address - is_calling)):
            return "false"
        is_checked = is_calling and frames[index - 1][2] == file and "sigreturn" not in name
        if is_checked and not code.is_true_caller(address, names[index - 1].partition("[")[0]):
            return "false"
    if names[-1] not in ("[incomplete]", "[truncated]"):
        return "gapped" if "[gap]" in names else "complete"
    is_in_handler = "runtime.sigtramp" in names or "signal" in [via for *_, via in frames]
    if SWITCHES.match(names[-2]) or is_in_handler or frames[0][2] == "[vdso]":
        return "switched"
    return "truncated" if names[-1] == "[truncated]" else "short"


def verdicts(program, *arguments):
    """{verdict: {names, root first: samples}}. The stripped copy's name ends in "-stripped"."""
    code, found = Disassembly(program), defaultdict(Counter)
    text = unspool("script", "--no-inline", "-F", "tid,ip,sym,dso,end,via", *arguments).stdout
    for sample, count in Counter(block.partition("\n")[2] for block in text.strip().split("\n\n")).items():
        rows = (FRAME.match(line).groups() for line in sample.splitlines())
        frames = [(int(address, 16), *rest) for address, *rest in rows]
        found[judge(code, frames)][tuple(frame[1] for frame in reversed(frames))] += count
    return found


if __name__ == "__main__":
    all_found = verdicts(*sys.argv[1:])
    print(json.dumps({verdict: sum(stacks.values()) for verdict, stacks in sorted(all_found.items())}))
    for verdict in ("false", "unnamed", "short"):
        for stack, samples in all_found[verdict].most_common(5):
            print(verdict, samples, ";".join(stack), file=sys.stderr)
