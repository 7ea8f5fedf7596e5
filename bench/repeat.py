"""Makes a long recording of a short one, by repeating its records at later times."""
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Iterator, Literal

Form = Literal["file", "compressed", "pipe"]

SAMPLE, HEADER_ATTR, HEADER_BUILD_ID, FINISHED_ROUND, HEADER_FEATURE, COMPRESSED = 9, 64, 67, 68, 80, 81
COMPRESSED2 = 83
FEATURE_BUILD_ID, FEATURE_COMPRESSED = 2, 27
BEFORE_SAMPLE_TIME = 0x10003  # identifier, ip, tid
FROM_TRAILER_TIME = 0x102C4  # time, id, stream id, cpu, identifier
FILE_HEADER_SIZE, MAX_BODY_SIZE = 104, 65000


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def walk(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The start, type and size of each record."""
    start = 0
    while start < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, start)
        yield start, kind, size
        start += size


class Source:
    """A plain little-endian perf.data whose events all have one layout."""

    def __init__(self, path: Path) -> None:
        whole = path.read_bytes()
        stride, attrs, attrs_size, start, size = struct.unpack_from("<5Q", whole, 16)
        self.head, self.data = whole[:start], whole[start : start + size]
        self.attrs = [whole[at : at + stride] for at in range(attrs, attrs + attrs_size, stride)]
        present = [bit for bit in range(256) if whole[72 + bit // 8] >> bit % 8 & 1]
        table = struct.iter_unpack("<2Q", whole[start + size : start + size + 16 * len(present)])
        self.features = {bit: whole[at : at + length] for bit, (at, length) in zip(present, table)}

    def times(self) -> dict[int, int]:
        """Each time that is not zero, by its offset in the data."""
        (fields,) = struct.unpack_from("<Q", self.attrs[0], 24)
        in_sample = 8 + 8 * bin(fields & BEFORE_SAMPLE_TIME).count("1")
        from_end = 8 * bin(fields & FROM_TRAILER_TIME).count("1")
        offsets = (
            start + (in_sample if kind == SAMPLE else size - from_end)
            for start, kind, size in walk(self.data)
            if kind < HEADER_ATTR
        )
        return {at: time for at in offsets if (time := struct.unpack_from("<Q", self.data, at)[0])}

    def write_copies(self, output: IO[bytes], count: int) -> None:
        times, data = self.times(), bytearray(self.data)
        duration = max(times.values()) - min(times.values()) + 1
        for copy in range(count):
            for at, time in times.items():
                struct.pack_into("<Q", data, at, time + copy * duration)
            output.write(data)
            output.write(record(FINISHED_ROUND, b"") * 2)

    def write_compressed_copies(self, output: IO[bytes], count: int) -> None:
        with tempfile.TemporaryFile() as packed:
            with subprocess.Popen(["zstd", "-1", "--no-check"], stdin=subprocess.PIPE, stdout=packed) as zstd:
                assert zstd.stdin
                self.write_copies(zstd.stdin, count)
            packed.seek(0)
            while piece := packed.read(MAX_BODY_SIZE):
                output.write(record(COMPRESSED, piece))

    def write_pipe(self, output: IO[bytes], count: int) -> None:
        output.write(b"PERFILE2" + struct.pack("<Q", 16))
        for attr in self.attrs:
            ids, size = struct.unpack("<2Q", attr[-16:])
            output.write(record(HEADER_ATTR, attr[:-16] + self.head[ids : ids + size]))
        for bit, payload in self.features.items():
            if bit == FEATURE_BUILD_ID:
                for start, _, size in walk(payload):
                    output.write(struct.pack("<I", HEADER_BUILD_ID) + payload[start + 4 : start + size])
            elif len(payload) <= MAX_BODY_SIZE:
                output.write(record(HEADER_FEATURE, struct.pack("<Q", bit) + payload))
        self.write_copies(output, count)

    def write_file(self, output: IO[bytes], count: int, compressed: bool) -> None:
        features = dict(self.features)
        output.write(self.head)
        if compressed:
            features[FEATURE_COMPRESSED] = struct.pack("<5I", 0, 1, 1, 1, 1 << 30)
            self.write_compressed_copies(output, count)
        else:
            self.write_copies(output, count)
        end = output.tell()
        offset = end + 16 * len(features)
        for bit in sorted(features):
            output.write(struct.pack("<2Q", offset, len(features[bit])))
            offset += len(features[bit])
        output.write(b"".join(features[bit] for bit in sorted(features)))
        output.seek(48)
        output.write(struct.pack("<Q", end - len(self.head)))
        output.seek(FILE_HEADER_SIZE - 32)
        output.write(sum(1 << bit for bit in features).to_bytes(32, "little"))


def repeat(source: Path, destination: Path, count: int, form: Form = "file") -> Path:
    with destination.open("wb") as output:
        if form == "pipe":
            Source(source).write_pipe(output, count)
        else:
            Source(source).write_file(output, count, form == "compressed")
    return destination


def extract_compressed(source: Path, destination: Path) -> Path:
    """The zstd stream within the compressed records of a recording."""
    data = Source(source).data
    with destination.open("wb") as output:
        for start, kind, size in walk(data):
            if kind == COMPRESSED:
                output.write(data[start + 8 : start + size])
            elif kind == COMPRESSED2:
                output.write(data[start + 16 : start + 16 + struct.unpack_from("<Q", data, start + 8)[0]])
    return destination
