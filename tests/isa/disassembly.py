"""What an instruction does, as far as objdump's text for it tells."""
import re
from typing import NamedTuple, Optional


class Meaning(NamedTuple):
    flow: str
    written: set  # DWARF numbers; a call's return address does not count
    is_conditional: bool = False
    target: Optional[int] = None


def _target(operands):
    return int(re.search(r"(?:^|, )(?:0x)?([0-9a-f]+)(?: <.*)?$", operands)[1], 16)


X86_REGISTERS = {
    name: number
    for number, pattern in enumerate("a d c b si di bp sp".split())
    for name in (
        (f"r{pattern}x", f"e{pattern}x", f"{pattern}x", f"{pattern}l", f"{pattern}h")
        if len(pattern) == 1
        else (f"r{pattern}", f"e{pattern}", pattern, f"{pattern}l")
    )
} | {f"r{number}{size}": number for number in range(8, 16) for size in ("", "d", "w", "b")}
X86_PREFIXES = re.compile(
    r"^(?:(?:rep\w*|lock|bnd|notrack|data16|addr32|[c-gs]s|rex\S*|xacquire|xrelease|\{\w+\}) +)*"
)
X86_READS_ONLY = re.compile(
    r"cmp|test|bt|push\w*|nop|outs?|scas|i?div|mul|wr\w+|incssp\w|ver[rw]|lldt|ltr|lmsw|ud\d"
)
X86_IMPLIED = {
    r"(push|pop)f?[wq]?": {7},
    r"(leave|enter)w?": {6, 7},
    r"i?div|mul|cbw|cwde|cdqe|lahf|cmpxchg|xlat": {0},
    r"cwd|cdq|cqo": {1},
    r"rdtscp?|xgetbv|rdpkru|cmpxchg(8|16)b": {0, 1},
    r"cpuid": {0, 1, 2, 3},
    r"v?pcmp[ei]stri": {2},
    r"movs|cmps": {4, 5},
    r"stos|scas": {5},
}


def x86_64(text):
    """From Intel syntax, in which the destination comes first."""
    mnemonic, _, operands = X86_PREFIXES.sub("", text.partition("#")[0]).strip().partition(" ")
    operands = operands.strip()
    if mnemonic in ("jmp", "call"):
        kind = "jump" if mnemonic == "jmp" else "call"
        if re.match(r"(0x)?[0-9a-f]+( |$)", operands):
            return Meaning(kind, set(), False, _target(operands))
        return Meaning("jump-table" if kind == "jump" and "notrack" in text else f"{kind}-indirect", set())
    if re.fullmatch(r"j\w+|loop\w*|xbegin", mnemonic):
        return Meaning("jump", set(), True, _target(operands))
    if mnemonic in ("ret", "retw"):
        return Meaning("return", {7})
    if mnemonic in ("syscall", "sysenter", "int"):
        return Meaning("system-call", {0})
    if re.fullmatch(r"ud\d|hlt|int[13]|retf\w?|iret\w?|sys(ret|exit)\w?", mnemonic):
        return Meaning("trap", set())

    operands = operands.split(",")
    count = 2 if mnemonic in ("xchg", "xadd", "mulx") else 1
    if X86_READS_ONLY.fullmatch(mnemonic) or (mnemonic == "imul" and len(operands) == 1):
        count = 0
    written = {X86_REGISTERS[name] for name in operands[:count] if name in X86_REGISTERS}
    if mnemonic == "xchg" and operands[0] == operands[1] and written == {0}:
        written = set()
    return Meaning(
        "next", written.union(*(by for name, by in X86_IMPLIED.items() if re.fullmatch(name, mnemonic)))
    )


I386_NUMBERS = (0, 2, 1, 3, 6, 7, 5, 4)  # by those of x86-64


def i386(text):
    mnemonic, _, operands = X86_PREFIXES.sub("", text).strip().partition(" ")
    if re.fullmatch(r" *0x\w+:0x\w+", operands):  # to another segment
        return Meaning("call-indirect" if mnemonic == "call" else "jump-indirect", set())
    meaning = x86_64(text)
    implied = {"pusha": {7}, "popa": set(range(8)), "aa[adms]|da[as]": {0}}
    written = meaning.written.union(
        *(by for name, by in implied.items() if re.fullmatch(f"({name})w?", mnemonic))
    )
    if mnemonic == "bound" or re.fullmatch(
        r"(lea +(e\w\w),(cs:)?\[\2(\+eiz\*\d)?(\+0x0)?\]|mov +(e\w\w),\6)", f"{mnemonic} {operands}"
    ):
        written = set()
    return meaning._replace(written={I386_NUMBERS[number] for number in written})


def riscv64(text):
    """Without aliases, and with registers named x0 to x31."""
    mnemonic, _, operands = text.partition(" #")[0].strip().partition("\t")
    names = [int(number) for number in re.findall(r"\bx(\d+)\b(?![^<]*>)", operands)]
    target = re.search(r"(?:^|,)(?:0x)?([0-9a-f]+)(?: <.*)?$", operands)
    if re.fullmatch(r"b(eq|ne|lt|ge)u?|c\.b(eq|ne)z", mnemonic):
        return Meaning("jump", set(), True, int(target[1], 16))
    link = {"c.j": 0, "c.jr": 0, "c.jalr": 1}.get(mnemonic, names and names[0])
    if mnemonic in ("jal", "c.j"):
        return Meaning("call" if link == 1 else "jump", {link} - {0, 1}, False, int(target[1], 16))
    if (mnemonic, operands) in (("c.jr", "x1"), ("jalr", "x0,0(x1)")):
        return Meaning("return", set())
    if mnemonic in ("jalr", "c.jr", "c.jalr"):
        return Meaning("call-indirect" if link == 1 else "jump-indirect", {link} - {0, 1})
    if mnemonic == "ecall":
        return Meaning("system-call", {10})
    if mnemonic.removeprefix("c.") in ("ebreak", "unimp"):
        return Meaning("trap", set())
    reads_only = re.fullmatch(r"(c\.)?s[bhwd](sp)?|[sh]fence.*|[sh]inval.*|hsv.*", mnemonic)
    return Meaning("next", set(names[:1] if re.match(r"x\d", operands) and not reads_only else ()) - {0})


ARM64_READS_ONLY = re.compile(
    r"st(?!l?x)\w*|cm[pn]p?|ccm[pn]|tst|prf\w+|rmif|setf\d+|cterm\w+|wf[ei]t|(pac|aut)d?i?z?[ab]|xpac[id]"
    r"|gcs(ss1|pushm|st+r)"
)
ARM64_WRITES_TWO = re.compile(r"ld(n|a?x|iap)?p(sw)?|casp\w*|(ldclr|ldset|swp)pa?l?")
ARM64_WRITES_SECOND = re.compile(r"(ld(add|clr|eor|set|[su]max|[su]min)|swp)a?l?[bh]?")


def arm64(text):
    mnemonic, _, operands = text.partition("//")[0].strip().partition("\t")
    if re.fullmatch(r"bl?|bc?\.\w+|[ct]bn?z", mnemonic):
        always = mnemonic in ("b", "bl") or mnemonic.endswith((".al", ".nv"))
        return Meaning("call" if mnemonic == "bl" else "jump", set(), not always, _target(operands))
    flows = {
        r"br(a[ab]z?)?": "jump-indirect",
        r"blr(a[ab]z?)?": "call-indirect",
        r"ret(a[ab])?": "return",
        r"svc|hvc|smc": "system-call",
        r"udf|brk|hlt|eret\w*": "trap",
    }
    for pattern, flow in flows.items():
        if re.fullmatch(pattern, mnemonic):
            return Meaning(flow, set())

    names = operands.split(", ")
    if ARM64_WRITES_SECOND.fullmatch(mnemonic):
        names = names[1:2]
    else:
        names = names[
            : 0 if ARM64_READS_ONLY.fullmatch(mnemonic) else 2 if ARM64_WRITES_TWO.fullmatch(mnemonic) else 1
        ]
    names += re.findall(r"\[(x\d+|sp)(?:[^]]*\]!|\], )", operands) + re.findall(r"(x\d+)!", operands)
    return Meaning(
        "next",
        {31 if "sp" in name else int(name[1:]) for name in names if re.fullmatch(r"[wx]\d+|w?sp", name)},
    )


CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
ARM_READS_ONLY = re.compile(
    r"(cmp|cmn|tst|teq|str(?!ex)|stl(?!ex)|v?stm|v?ldm|f(st|ld)m|v?push|vpop|pl[di]|srs|rfe)\w*"
)
ARM_WRITES_TWO = re.compile(
    rf"(ldrd|ld[ra]exd|[su]mulls?|[su]mlals?|umaal|smlal[bt][bt]|sml[as]ldx?|vmov){CONDITION}"
)


def _arm_written(mnemonic, operands):
    names = operands.split(", ")
    if mnemonic.startswith(("mrc", "mrrc")):
        written = names[2 : 4 if mnemonic.startswith("mrrc") else 3]
    elif ARM_WRITES_TWO.fullmatch(mnemonic):
        written = names[:2] if re.fullmatch(r"r\d+", names[0]) else []
        if mnemonic.startswith("ldr") and names[1].startswith("["):
            written = [names[0], f"r{int(names[0][1:]) + 1}"]
    else:
        written = [] if ARM_READS_ONLY.fullmatch(mnemonic) else names[:1]
    if mnemonic.startswith(("ldm", "pop")):
        written = re.findall(r"r\d+", operands.partition("{")[2])
    if re.match("v?(push|pop)", mnemonic):
        written.append("r13")
    written += re.findall(r"\[(r\d+)(?:[^]]*\]!|(?: ?:\d+)?\], [^{])", operands) + re.findall(
        r"^(r\d+)!", operands
    )
    return {int(name[1:]) for name in written if re.fullmatch(r"r\d+", name)}


def arm(text):
    """ARM and Thumb, with registers named r0 to r15. Within an IT block, the condition is the block's."""
    mnemonic, _, operands = re.split(r"\s[@;]", text)[0].strip().partition("\t")
    mnemonic = mnemonic.partition(".")[0]
    operands = re.sub(
        r"\b(sp|lr|pc)\b", lambda name: {"sp": "r13", "lr": "r14", "pc": "r15"}[name[0]], operands
    )
    if branch := re.fullmatch(rf"(b|bl|blx|bx|cbn?z){CONDITION}", mnemonic):
        kind = "call" if branch[1] in ("bl", "blx") else "jump"
        is_conditional = bool(branch[2]) or mnemonic.startswith("cb")
        if not re.fullmatch(r"r\d+", operands):
            return Meaning(kind, set(), is_conditional, _target(operands))
        special = {("jump", "r14"): "return", (kind, "r15"): kind}
        return Meaning(special.get((kind, operands), f"{kind}-indirect"), set(), is_conditional)
    for pattern, flow in {
        "svc": "system-call",
        "udf|bkpt|hlt|smc|hvc|eret": "trap",
        "tb[bh]": "jump-table",
    }.items():
        if re.match(pattern, mnemonic):
            return Meaning(flow, set())
    if mnemonic == "nop":
        return Meaning("next", set())

    written = _arm_written(mnemonic, operands)
    if 15 not in written:
        return Meaning("next", written)
    statement = f"{mnemonic} {operands}"
    if re.match(r"pop|ldm\w* r(13|11|7)\b|ldr\w* r15, \[r13(\]|, #)(?!, -?r)|mov\w* r15, r14$", statement):
        return Meaning("return", written - {15})
    is_table = re.match(
        r"add\w* r15, (?!(r15, )?r12$)(r\d+, )?r\d+(?!, #)\b|ldr\w* r15, \[r\d+\]?, -?r", statement
    )
    return Meaning("jump-table" if is_table else "jump-indirect", written - {15})
