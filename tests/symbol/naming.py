"""Names for a binary's addresses, from unspool and from the tools that it is checked against."""
import bisect
import itertools
import json
import os
import random
from collections import namedtuple
from pathlib import Path

from support.harness import need, run, tool

PROGRAMS = Path(__file__).parent / "programs"
Frame = namedtuple("Frame", "function file line")
Place = namedtuple("Place", "frames offset")
Symbol = namedtuple("Symbol", "name start size")


def _address_lines(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def symbolize(binary, addresses, *options, warnings=None):
    """A Place for each address. Warnings fail the test, unless they go into the list `warnings`."""
    done = run(tool("symbolize"), *options, binary, input=_address_lines(addresses))
    if warnings is not None:
        warnings += done.stderr.splitlines()
    elif done.stderr:
        raise AssertionError(done.stderr)
    places, frames = [], []
    for line in done.stdout.split("\n")[:-1]:
        if "\t" in line:
            function, file, number = line.split("\t")
            frames.append(Frame(function, file, int(number)))
        else:
            places.append(Place(frames, int(line)))
            frames = []
    assert len(places) == len(addresses), "an address got no answer"
    return places


def function_names(binary, addresses, *options):
    return [place.frames[-1].function for place in symbolize(binary, addresses, *options)]


def functions(binary):
    """The sized function symbols, by readelf, without the Thumb bit."""
    need("readelf")
    thumb_bit = int("ARM\n" in run("readelf", "-h", binary).stdout)
    rows = (line.split() for line in run("readelf", "-sW", binary).stdout.splitlines())
    return [
        Symbol(row[-1].partition("@")[0], int(row[1], 16) & ~thumb_bit, int(row[2], 0))
        for row in rows
        if len(row) == 8 and row[3] in ("FUNC", "IFUNC") and row[6] != "UND" and row[2] != "0"
    ]


def pick_addresses(binary, count, seed=1):
    """Up to `count` addresses within functions, each byte as likely as any other."""
    extents = sorted({(start, size) for _, start, size in functions(binary)})
    ends = list(itertools.accumulate(size for _, size in extents))
    picks = random.Random(seed).sample(range(ends[-1]), min(count, ends[-1]))
    indices = (bisect.bisect(ends, pick) for pick in picks)
    return [sum(extents[index]) - (ends[index] - pick) for index, pick in zip(indices, picks)]


def llvm_frames(binary, addresses):
    symbolizer = os.environ.get("LLVM_SYMBOLIZER", "llvm-symbolizer")
    need(symbolizer)
    command = symbolizer, "--no-demangle", "--output-style=JSON", f"--obj={binary}"
    return [
        [
            Frame(frame["FunctionName"] or "??", frame["FileName"] or "??", frame["Line"])
            for frame in row["Symbol"]
        ]
        for row in map(json.loads, run(*command, input=_address_lines(addresses)).stdout.splitlines())
    ]


def _same_frame(ours, theirs, aliases):
    """Where the DWARF has no linkage name, LLVM gives the bare one and unspool qualifies it. Where it has no
    line, LLVM gives the source file that the symbol table names."""
    theirs = theirs._replace(function=theirs.function.partition("@")[0])
    same_function = (
        ours.function == theirs.function
        or ours.function.endswith("::" + theirs.function)
        or bool(aliases.get(ours.function, set()) & aliases.get(theirs.function, set()))
    )
    doubled = os.path.join(
        os.path.dirname(ours.file), ours.file
    )  # LLVM 14, if the build's folder is relative
    same_file = (
        os.path.normpath(theirs.file) in map(os.path.normpath, (ours.file, doubled)) or ours.file == "??"
    )
    return same_function and same_file and ours.line == theirs.line


def differences(binary, addresses, *options, reference=None):
    """[(address, our frames, LLVM's frames)] where they disagree. LLVM reads `reference`, if given."""
    aliases = {}
    for name, start, _ in functions(reference or binary):
        aliases.setdefault(name, set()).add(start)
    places = symbolize(binary, addresses, "--no-demangle", *options)
    return [
        (hex(address), place.frames, theirs)
        for address, place, theirs in zip(
            addresses, places, llvm_frames(reference or binary, addresses), strict=True
        )
        if len(place.frames) != len(theirs)
        or not all(_same_frame(a, b, aliases) for a, b in zip(place.frames, theirs))
    ]
