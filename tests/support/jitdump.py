"""Writes jitdump files, by the specification in the Linux sources, and collects those of real runtimes."""
import shutil
import struct
from pathlib import Path


def collect_jit_files(pid, folder):
    """Moves the perf map and the jitdump that a process has left in /tmp."""
    for written in Path(f"/tmp/perf-{pid}.map"), Path(f"/tmp/jit-{pid}.dump"):
        if written.exists():
            shutil.move(written, folder)


class Jitdump:
    def __init__(self, pid, time=0, order="<", padding=0, flags=0):
        self.pid, self.order = pid, order
        self.data = bytearray(self._pack("6I2Q", 0x4A695444, 1, 40, 62, padding, pid, time, flags))

    def _pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, time, body):
        self.data += self._pack("2IQ", kind, 16 + len(body), time) + body

    def load(self, time, address, code, name, index=0, pid=None):
        fields = self._pack("2I4Q", pid or self.pid, pid or self.pid, address, address, len(code), index)
        self.record(0, time, fields + name.encode() + b"\0" + code)

    def move(self, time, old, new, size, index):
        self.record(1, time, self._pack("2I5Q", self.pid, self.pid, new, old, new, size, index))

    def lines(self, time, address, entries):
        """`entries` are (address, line, file)."""
        rows = b"".join(self._pack("Q2I", start, line, 0) + file + b"\0" for start, line, file in entries)
        self.record(2, time, self._pack("2Q", address, len(entries)) + rows)

    def unwind(self, time, eh_frame, header, header_first=False):
        data = header + eh_frame if header_first else eh_frame + header
        self.record(4, time, self._pack("3Q", len(data), len(header), 0) + data)
