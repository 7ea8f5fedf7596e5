"""A tiny arm64 program with a table of each layout. Run as a script, it writes the fuzzer's first inputs.

It has main.outer, into which main.inner is inlined, and runtime.systemstack. It has no sections."""
import struct
import sys
from pathlib import Path

BASE, TEXT = 0x10000, 0x10100
MAGICS = {"1.2": 0xFFFFFFFB, "1.16": 0xFFFFFFFA, "1.18": 0xFFFFFFF0, "1.20": 0xFFFFFFF1, "1.26": 0xFFFFFFF1}
TREE, SECTIONS, TABLE, MODULE = (BASE + offset for offset in (0x150, 0x170, 0x1A0, 0x360))
PROLOGUE = [0xF81F0FFE, 0xF81F83FD, 0xD10023FD]  # str x30, [sp, #-16]!; stur x29, [sp, #-8]; sub x29, sp, #8
NOP, CALL, LOAD_SP, RETURN = 0xD503201F, 0xD63F0060, 0x9100007F, [0xF84107FE, 0xD65F03C0]
CODE = [[*PROLOGUE, NOP, NOP, CALL, *RETURN], [*PROLOGUE, NOP, LOAD_SP, CALL, *RETURN]]
NAMES = b"\0main.outer\0main.inner\0runtime.systemstack\0"
FILES = b"\0a.go\0asm.s\0"


def values(*runs):
    """Each run is a value and a number of instructions."""
    encoded, last = [], -1
    for value, count in runs:
        encoded += [2 * (value - last) if value >= last else 2 * (last - value) - 1, count]
        last = value
    return bytes([*encoded, 0])


VALUES = [
    b"\0",
    values((0, 1), (16, 6), (0, 1)),  # frame sizes
    values((1, 8)),  # files
    values((2, 8)),
    values((10, 4), (20, 1), (11, 3)),  # lines
    values((-1, 4), (0, 1), (-1, 3)),  # inlined calls
]


def function_entry(version, number, starts):
    """`starts` are those of the names and of the value tables."""
    sizes, first_file, second_file, lines, inlined = (
        starts[1] + len(b"".join(VALUES[:i])) for i in range(1, 6)
    )
    is_old = version in ("1.2", "1.16")
    entry = struct.pack("<Q", TEXT + 32 * number) if is_old else struct.pack("<I", 32 * number)
    name = starts[0] + NAMES.index([b"main.outer", b"runtime"][number])
    entry += struct.pack("<7I", name, 0, 0, sizes, [first_file, second_file][number], lines, 3)
    entry += bytes(8 if MAGICS[version] == MAGICS["1.20"] else 4)
    entry += bytes([number, 0 if is_old else 6 * number, 0, 4]) + struct.pack(
        "<3I", 0, 0, 0 if number else inlined
    )
    return entry + (struct.pack("<4Q", 0, 0, 0, TREE) if is_old else struct.pack("<4i", -1, -1, -1, 0))


def table(version):
    head = struct.pack("<IHBBQ", MAGICS[version], 0, 4, 8, 2)
    field, start = ("Q", TEXT) if version in ("1.2", "1.16") else ("I", 0)
    size = len(function_entry(version, 0, (0, 0)))
    if version == "1.2":
        names = 64 + 2 * size
        files = names + len(NAMES) + len(b"".join(VALUES))
        index = struct.pack("<5QQ", start, 64, start + 32, 64 + size, start + 64, files + len(FILES))
        entries = b"".join(function_entry(version, number, (names, names + len(NAMES))) for number in (0, 1))
        return b"".join(
            [head, index, entries, NAMES, *VALUES, FILES, struct.pack("<3I", 3, files + 1, files + 6)]
        )
    first = 6 * struct.calcsize(field)
    index = struct.pack(f"<6{field}", start, first, start + 32, first + size, start + 64, 0)
    entries = b"".join(function_entry(version, number, (0, 0)) for number in (0, 1))
    parts = [NAMES, struct.pack("<3I", 0, 1, 6), FILES, b"".join(VALUES), index + entries]
    head += bytes(8 if version == "1.16" else 16)
    offsets = [len(head) + 40 + len(b"".join(parts[:i])) for i in range(5)]
    return b"".join([head, struct.pack("<5Q", *offsets), *parts])


def program(version, veneers=0):
    """`veneers` is the number of bytes that an external linker has put between the two functions."""
    module = [
        TABLE,
        *([1, 1] if version == "1.2" else [TABLE + (64 if version == "1.16" else 72), 0]),
        *[0] * 42,
    ]
    module[22] = TEXT
    data = 38 if version == "1.18" else 40
    module[data] = TREE
    slice_at = data + 1 + (version == "1.26")
    module[slice_at : slice_at + 3] = [SECTIONS, 2, 2]
    inner = NAMES.index(b"main.inner")
    tree = struct.pack(
        "<5I", *([0, inner, 12, 0, 0] if MAGICS[version] == MAGICS["1.20"] else [0, 0, 0, inner, 12])
    )
    size = MODULE - BASE + 8 * len(module)
    header = struct.pack("<4sBBB9xHHIQQQIHHH6x", b"\x7fELF", 2, 1, 1, 2, 183, 1, 0, 64, 0, 0, 64, 56, 1)
    parts = {
        BASE: header + struct.pack("<II6Q", 1, 7, 0, BASE, BASE, size, size, 4096),
        TEXT: struct.pack(f"<8I{veneers}x8I", *CODE[0], *CODE[1]),
        TREE: tree,
        SECTIONS: struct.pack("<6Q", 0, 32, TEXT, 32, 64, TEXT + 32 + veneers),
        TABLE: table(version),
        MODULE: struct.pack(f"<{len(module)}Q", *module),
    }
    image = b""
    for address, part in parts.items():
        assert len(image) <= address - BASE
        image = image.ljust(address - BASE, b"\0") + part
    return image


if __name__ == "__main__":
    for layout in MAGICS:
        Path(sys.argv[1], f"go-{layout}").write_bytes(program(layout))
