#!/usr/bin/env python3
"""Prints all in libunspool's header that a compiled caller depends on, as interface.txt lists it."""
import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADER, LIST = ROOT / "include/unspool/unspool.h", ROOT / "src/library/interface.txt"
IN_ARRAYS = {"unspool_frame"}  # so they cannot grow


def _value(node):
    """Of an enumeration's constant. One that only follows from its place could change unnoticed."""
    return node["value"] if "value" in node else _value(node["inner"][0])


def interface_of(header):
    """The types of a structure's members, in order, fix its layout on every machine."""
    dump = ["clang", "-std=c99", "-fsyntax-only", "-Xclang", "-ast-dump=json", "-xc", "-"]
    tree = json.loads(
        subprocess.run(dump, input=header, text=True, check=True, stdout=subprocess.PIPE).stdout
    )
    for node in tree["inner"]:
        name, members = node.get("name", ""), node.get("inner", [])
        if not name.startswith("unspool"):
            continue
        if node["kind"] == "FunctionDecl":
            yield f"function {name}: {node['type']['qualType']}"
        elif node["kind"] == "EnumDecl":
            yield from (f"enum {name}: {member['name']} = {_value(member)}" for member in members)
        else:
            for index, member in enumerate(members):
                yield f"struct {name}: {index} {member['name']}: {member['type']['qualType']}"
            if name in IN_ARRAYS:
                yield f"struct {name}: has {len(members)} members"


def listed():
    return [line for line in LIST.read_text().splitlines() if line and not line.startswith("#")]


def functions():
    return sorted(line.split()[1].rstrip(":") for line in listed() if line.startswith("function "))


if __name__ == "__main__":
    print("\n".join(interface_of(HEADER.read_text())))
