"""Small real binaries, and synthetic recordings of them, for tests of finding and trusting files."""
import json
import re
import shutil
from pathlib import Path

from support.harness import compiler, need, parse_folded, run, unspool
from support.perfdata import USER, Recording

MACHINES = {"x86-64": "x86_64", "arm64": "aarch64", "arm": "armv7l"}
PID = 2**22 + 7  # above any pid of a running process
BASE = 0x7000_0000
PAGE = 4096

SOURCE = """
static int __attribute__((noinline)) NAME(int x) { return x * 7 + 1; }
int exported(int x) { return NAME(x) + 1; }
"""

# For arm64: a function without a frame, and one with a frame record that calls by pointer.
LINK_REGISTER = 30
LEAF = 'int leaf(int x) { asm volatile("sampled: nop"); return x + 1; }'
CALLER = r"""
asm(".globl caller; .type caller, %function; caller: .cfi_startproc;"
    "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8;"
    "mov x29, sp; blr x0;"
    "returned: ldp x29, x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30;"
    "ret; .cfi_endproc; .size caller, .-caller; .ascii \"" NAME "\"");
"""


class Elf:
    """What readelf says about a file."""

    def __init__(self, path):
        need("readelf")
        self.path = Path(path)
        text = run("readelf", "-W", "--notes", "--segments", "--syms", path).stdout
        self.build_id = "".join(re.findall(r"Build ID: (\w+)", text)[:1]) or None
        code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", text)
        offset, address, size = (int(word, 16) for word in code.groups()) if code else (0, 0, 0)
        self.offset = offset - offset % PAGE
        self.size = -(-(offset + size) // PAGE) * PAGE - self.offset
        self.start = address - offset % PAGE
        rows = re.findall(r"\d+: (\w+) +(\d+) (?:FUNC|NOTYPE) +\w+ +\w+ +\d+ (\S+)", text)
        self.symbols = {name: int(value, 16) for value, _, name in rows}

    def map(self, data, path, base=BASE, pid=PID, **identity):
        """As a loader maps its code."""
        data.mmap(pid, base + self.start, self.size, path, self.offset, **identity)


def build(path, name="hidden", *flags, arch="x86-64", source=SOURCE, family="gcc"):
    """A library with debug information, whose static function is called `name`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = ["-O1", "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id", f"-DNAME={name}", *flags]
    run(*compiler(arch, family), *options, "-x", "c", "-", "-o", path, input=source)
    return Elf(path)


def put(source, target):
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def objcopy(source, target, *options):
    need("llvm-objcopy")
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    run("llvm-objcopy", *options, source, target)
    return Path(target)


def record(output, elf, path, function="hidden", arch="x86-64", hostname="board", **identity):
    """One sample at the start of `function`. The build-id is recorded unless the caller says otherwise."""
    data = Recording(arch=MACHINES[arch], hostname=hostname)
    data.comm(PID, "app")
    elf.map(data, path, **{"build_id": elf.build_id, **identity})
    data.sample(PID, chain=[USER, BASE + elf.symbols[function]])
    return data.write(output)


def leaves(*arguments, **options):
    """The names of the sampled functions, sorted."""
    return sorted(stack[-1] for stack in parse_folded(unspool("folded", *arguments, **options).stdout))


def doctor(*arguments, **options):
    return json.loads(unspool("doctor", "--json", *arguments, **options).stdout)
