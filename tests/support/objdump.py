"""A binary's instructions as objdump gives them, and recordings with samples on chosen ones."""
import re
from typing import NamedTuple

from support.harness import need, run
from support.perfdata import USER, Recording
from support.scene import BASE, PID


class Instruction(NamedTuple):
    address: int
    text: str


def disassemble(binary, objdump="objdump", *options):
    """{symbol: [Instruction]}"""
    need(objdump)
    functions = {}
    for line in run(objdump, "-d", "-z", "--no-show-raw-insn", *options, binary).stdout.splitlines():
        if found := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            instructions = functions.setdefault(found[1], [])
        elif found := re.fullmatch(r" *([0-9a-f]+):\s+(.*)", line):
            instructions.append(Instruction(int(found[1], 16), " ".join(found[2].split())))
    return functions


def return_addresses(instructions, callee):
    """What follows each call of the symbol `callee`."""
    pairs = zip(instructions, instructions[1:])
    return [after.address for call, after in pairs if call.text.endswith(f"<{callee}>")]


def record_at(output, elf, stacks, *events, machine="x86_64", path=None):
    """`stacks` has (addresses in `elf`, innermost first; the number of samples)."""
    data = Recording(*events, arch=machine)
    data.comm(PID, "app")
    elf.map(data, path or elf.path, build_id=elf.build_id)
    for addresses, count in stacks:
        for _ in range(count):
            data.sample(PID, chain=[USER, *(BASE + address for address in addresses)])
    return data.write(output)
