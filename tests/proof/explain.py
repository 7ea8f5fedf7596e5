"""Describes the places where unwinding went astray, for whoever has to mend it."""
import bisect
import functools
import re
from collections import defaultdict
from pathlib import Path

from support.harness import ROOT, TRIPLES, run

REGISTER_NAMES = {
    "x86-64": dict(enumerate("ax bx cx dx si di bp sp".split())),
    "arm64": {16: "x16", 17: "x17", 29: "fp", 30: "lr", 31: "sp"},
    "arm": {7: "r7", 11: "fp", 12: "ip", 13: "sp", 14: "lr"},
    "riscv64": {1: "ra", 2: "sp", 5: "t0", 6: "t1", 8: "s0"},
    "i386": dict(enumerate("ax bx cx dx si di bp sp".split())),
}
SHOWN_FRAMES = 3
INTERRUPTED = 1  # enum shadow_kind


@functools.lru_cache(maxsize=None)
def _enumerators(prefix):
    header = (ROOT / "src/unwind/frame.h").read_text()
    return [name.lower() for name in re.findall(rf"^ +{prefix}_(\w+),", header, re.M)]


def _with_symbols(path):
    """The program itself for one of its stand-ins."""
    program = Path(path).with_name("program") if path.startswith("/") else None
    return str(program) if program and program.exists() else path


@functools.lru_cache(maxsize=None)
def _symbols(arch, path):
    found = set()
    for table in ([], ["-D"]) if path.startswith("/") else ():
        listing = run(f"{TRIPLES[arch]}-nm", "--synthetic", *table, path, check=False).stdout
        for address, name in re.findall(r"^(\w+) [TtWwi] ([^$\s]\S*)", listing, re.M):
            found.add((int(address, 16) & ~int(arch == "arm"), name.partition("@@")[0]))
    return sorted(found)


def _name(arch, path, address):
    symbols = _symbols(arch, _with_symbols(path))
    index = bisect.bisect(symbols, (address + 1,))
    place = f"{Path(_with_symbols(path)).name}:{address:x}"
    return f"{symbols[index - 1][1]}+{address - symbols[index - 1][0]:#x}({place})" if index else place


def _instruction(arch, path, address, is_thumb):
    if not path.startswith("/"):
        return ""
    limits = (f"--start-address={address}", f"--stop-address={address + 16}")
    mode = ["-Mforce-thumb"] if is_thumb else []
    listing = run(f"{TRIPLES[arch]}-objdump", "-d", "--no-show-raw-insn", *mode, *limits, path, check=False)
    found = re.search(r"^ *\w+:\t(.*)", listing.stdout, re.M)
    return " ".join(found[1].split()) if found else ""


def _culprit(failure):
    """The last frame that was still right."""
    return failure["truth"][max(failure["agreed"] - 1, 0)]


def _describe(case, failure):
    arch, agreed = case.arch, failure["agreed"]
    path, address, kind = _culprit(failure)
    role = "interrupted" if kind == INTERRUPTED else "calling"
    text = _instruction(arch, _with_symbols(path), address, failure["is_thumb"] and agreed <= 1)
    kinds = _enumerators("FRAME")
    truth = [_name(arch, *frame[:2]) for frame in failure["truth"][agreed:][:SHOWN_FRAMES]]
    found = [
        "[gap]" if kinds[kind] == "gap" else f"{_name(arch, path, address)}[{via}]"
        for path, address, kind, via in failure["frames"][agreed:][:SHOWN_FRAMES]
    ]
    registers = (f"{name}={failure['registers'][i]:x}" for i, name in REGISTER_NAMES[arch].items())
    return (
        f"  {case.name}: frame {agreed - 1}, {role}, {_name(arch, path, address)}: {text}\n"
        f"    true: {' '.join(truth) or 'the root'}\n"
        f"    got:  {' '.join(found) or 'no more'}; end: {_enumerators('END')[failure['end']]}\n"
        f"    at the step: {' '.join(registers)}"
    )


def explain(results, verdicts, limit, examples=1):
    """A paragraph for each function in which cases fail: the wrong first, then by number of steps."""
    groups = defaultdict(list)
    for result in results:
        arch = result.case.arch
        for failure in result.failures:
            if failure["verdict"] in verdicts:
                function = re.split(r"\+0x|:", _name(arch, *_culprit(failure)[:2]))[0]
                groups[failure["verdict"], arch, function].append((result.case, failure))

    def steps(key):
        return sum(failure["count"] for _, failure in groups[key])

    lines = []
    for key in sorted(groups, key=lambda key: (key[0] != "wrong", -steps(key)))[:limit]:
        places = {}
        for case, failure in sorted(groups[key], key=lambda pair: -pair[1]["count"]):
            places.setdefault((case.name.rsplit("/", 3)[0], _culprit(failure)[1]), (case, failure))
        cases = {case for case, _ in groups[key]}
        lines.append(f"{' '.join(key)}: {steps(key)} steps at {len(places)} places in {len(cases)} cases")
        lines += [_describe(*place) for place in list(places.values())[:examples]]
    if len(groups) > limit:
        lines.append(f"and {len(groups) - limit} more functions")
    return "\n".join(lines)
