"""Builds small perf.data recordings, and walks the records of real ones.

    data = Recording(arch="aarch64")
    data.comm(7, "app")
    data.mmap(7, 0x1000, 0x1000, "/bin/app", build_id="ab" * 20)
    data.sample(7, chain=[USER, 0x1010, 0x1234])
    data.write(folder / "perf.data")

Each record is 1,000 ns later than the last, unless it is given a `time`.
"""
import struct
from dataclasses import dataclass
from pathlib import Path

(
    IP,
    TID,
    TIME,
    ADDR,
    READ,
    CALLCHAIN,
    ID,
    CPU,
    PERIOD,
    STREAM_ID,
    RAW,
    BRANCH_STACK,
    REGS_USER,
    STACK_USER,
    WEIGHT,
    DATA_SRC,
    IDENTIFIER,
) = (1 << bit for bit in range(17))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN
SNAPSHOTS = USUAL | REGS_USER | STACK_USER

KERNEL, USER, USER_DEFERRED = (2**64 - n for n in (128, 512, 640))  # markers in a call chain
MODE_KERNEL, MODE_USER = 1, 2
LOST, COMM, EXIT, FORK, SAMPLE, MMAP2, LOST_SAMPLES, DEFERRED = 2, 3, 4, 7, 9, 10, 13, 22
SWITCH, SWITCH_CPU_WIDE, KSYMBOL = 14, 15, 17
EMBEDDED = 65  # unspool's own
ATTR, TRACING_DATA, BUILD_ID, ROUND, AUXTRACE, FEATURE, COMPRESSED, COMPRESSED2 = (
    64,
    66,
    67,
    68,
    71,
    80,
    81,
    83,
)
FLAG_EXCLUDE_KERNEL, FLAG_ID_ALL, FLAG_NO_USER_CHAIN, FLAG_SWITCHES, FLAG_DEFER = 5, 18, 22, 26, 38
ALL_REGISTERS = {"x86_64": 0xFF0FFF, "aarch64": 2**33 - 1, "armv7l": 0xFFFF}
ATTR_SIZE = 128


@dataclass
class Event:
    name: str = "cpu-clock"
    fields: int = USUAL
    type: int = 1
    config: int = 0
    period: int = 1
    register_mask: int = 0
    stack_size: int = 0
    read_format: int = 0
    branch_type: int = 0
    max_stack: int = 0
    flags: tuple = (FLAG_ID_ALL,)
    id: int = 0  # set by the recording


def snapshot_event(arch, stack_size=8192, **options):
    """An event as `--call-graph dwarf` sets it up."""
    return Event(
        fields=SNAPSHOTS,
        register_mask=ALL_REGISTERS[arch],
        stack_size=stack_size,
        flags=(FLAG_ID_ALL, FLAG_NO_USER_CHAIN),
        **options,
    )


def flat_event():
    """An event without call graphs."""
    return Event(fields=IDENTIFIER | IP | TID | TIME | PERIOD)


def padded(text):
    data = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
    return data + bytes(8 - len(data) % 8)


class Recording:
    def __init__(self, *events, arch="x86_64", big_endian=False, hostname="board", release="6.1.0-test"):
        """A null `arch`, `hostname` or `release` is left out."""
        self.order = ">" if big_endian else "<"
        self.events = list(events) or [Event()]
        for index, event in enumerate(self.events):
            event.id = 100 + index
        self.records = []
        self.time = 1_000_000_000
        texts = {3: hostname, 4: release, 6: arch}
        self.features = {feature: self.string(text) for feature, text in texts.items() if text}
        self.features[12] = self.pack("II", len(self.events), ATTR_SIZE) + b"".join(
            self.attr(e) + self.pack("I", 1) + self.string(e.name) + self.pack("Q", e.id) for e in self.events
        )
        self.build_ids = []

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def encode(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def attr(self, event):
        flags = sum(1 << (63 - flag if self.order == ">" else flag) for flag in event.flags)
        return self.pack(
            "IIQQQQQ24xQQI16xH18x",
            event.type,
            ATTR_SIZE,
            event.config,
            event.period,
            event.fields,
            event.read_format,
            flags,
            event.branch_type,
            event.register_mask,
            event.stack_size,
            event.max_stack,
        )

    def tick(self, time):
        if time is None:
            self.time += 1000
        return self.time if time is None else time

    def record(self, kind, body=b"", misc=0):
        """Any record, as it is."""
        self.records.append(self.encode(kind, body, misc))

    def timed(self, kind, body, pid, tid=None, time=None, misc=MODE_USER, cpu=0):
        """A record of the kernel's, with the ids and time that end it."""
        event = self.events[0]
        parts = {
            TID: self.pack("ii", pid, pid if tid is None else tid),
            TIME: self.words([self.tick(time)]),
            ID: self.words([event.id]),
            STREAM_ID: bytes(8),
            CPU: self.pack("II", cpu, 0),
            IDENTIFIER: self.words([event.id]),
        }
        trailer = b"".join(part for field, part in parts.items() if event.fields & field)
        self.record(kind, body + (trailer if FLAG_ID_ALL in event.flags else b""), misc)

    def comm(self, pid, name, tid=None, is_exec=False, time=None):
        body = self.pack("ii", pid, pid if tid is None else tid) + padded(name)
        self.timed(COMM, body, pid, tid, time, is_exec << 13)

    def fork(self, pid, parent, tid=None, time=None):
        """A new thread if `pid` is `parent`."""
        self.timed(FORK, self.pack("iiiiQ", pid, parent, tid or pid, parent, 0), parent, None, time)

    def exit(self, pid, tid=None, time=None):
        self.timed(EXIT, self.pack("iiiiQ", pid, pid, tid or pid, pid, 0), pid, tid, time)

    def mmap(
        self,
        pid,
        start,
        size,
        path,
        offset=0,
        build_id=None,
        inode=0,
        executable=True,
        time=None,
        flags=2,
        device=(0, 0),
        generation=0,
    ):
        """`build_id` is hex. A `pid` of -1 maps into the kernel. `flags` are those of mmap()."""
        misc = (MODE_KERNEL if pid == -1 else MODE_USER) | (not executable) << 13 | bool(build_id) << 14
        identity = (
            self.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
            if build_id
            else self.pack("IIQQ", *device, inode, generation)
        )
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + identity
        self.timed(
            MMAP2,
            body + self.pack("II", 5 if executable else 3, flags) + padded(str(path)),
            pid,
            None,
            time,
            misc,
        )

    def kernel(self, start, size, symbol="_text", build_id=None):
        self.mmap(-1, start, size, f"[kernel.kallsyms]{symbol}", start, build_id, time=0)

    def build_id(self, path, build_id, kernel=False):
        """An entry of the table of build-ids."""
        body = self.pack("i20sB3x", -1, bytes.fromhex(build_id), len(build_id) // 2) + padded(str(path))
        self.build_ids.append(self.encode(BUILD_ID, body, 1 << 15 | (MODE_KERNEL if kernel else MODE_USER)))

    def ksymbol(self, start, size, name, unregister=False, time=None):
        self.timed(KSYMBOL, self.pack("QIHH", start, size, 1, unregister) + padded(name), 0, None, time, 0)

    def group(self, leader, count):
        self.features[17] = self.pack("I", 1) + self.string("{anon_group}") + self.pack("II", leader, count)

    def lost(self, count):
        self.timed(LOST, self.words([self.events[0].id, count]), 0)

    def switch(self, pid, state, tid=None, time=None, cpu=0, is_cpu_wide=False):
        """The thread becomes "running", "blocked" or "preempted"."""
        misc = {"running": 0, "blocked": 1 << 13, "preempted": 3 << 13}[state]
        self.timed(
            SWITCH_CPU_WIDE if is_cpu_wide else SWITCH, bytes(8 * is_cpu_wide), pid, tid, time, misc, cpu
        )

    def deferred_chain(self, pid, cookie, chain, tid=None, time=None):
        self.timed(DEFERRED, self.words([cookie, len(chain), *chain]), pid, tid, time)

    def round(self):
        self.record(ROUND)

    def sample(
        self,
        pid,
        ip=None,
        chain=None,
        tid=None,
        time=None,
        cpu=0,
        period=1,
        event=None,
        address=0,
        weight=0,
        counters=(),
        raw=bytes(4),
        branches=bytes(8),
        registers=None,
        abi=2,
        stack=b"",
    ):
        """Either of `ip` and `chain` follows from the other. `registers` is {perf's number: value}.
        `counters` are the words of PERF_SAMPLE_READ. `stack` is the valid part of the snapshot."""
        event = event or self.events[0]
        chain = [USER, ip] if chain is None else chain
        ip = next(entry for entry in chain if entry < 2**64 - 4095) if ip is None else ip
        sampled = [(registers or {}).get(bit, 0) for bit in range(64) if event.register_mask >> bit & 1]
        room = event.stack_size if registers is not None else 0
        parts = {
            IDENTIFIER: self.words([event.id]),
            IP: self.words([ip]),
            TID: self.pack("ii", pid, pid if tid is None else tid),
            TIME: self.words([self.tick(time)]),
            ADDR: self.words([address]),
            ID: self.words([event.id]),
            STREAM_ID: self.words([event.id]),
            CPU: self.pack("II", cpu, 0),
            PERIOD: self.words([period]),
            READ: self.words(counters),
            CALLCHAIN: self.words([len(chain), *chain]),
            RAW: self.pack("I", len(raw)) + raw,
            BRANCH_STACK: branches,
            REGS_USER: self.words([0] if registers is None else [abi, *sampled]),
            STACK_USER: self.pack(f"Q{room}sQ", room, stack, min(len(stack), room)) if room else bytes(8),
            WEIGHT: self.words([weight]),
            DATA_SRC: bytes(8),
        }
        body = b"".join(part for field, part in parts.items() if event.fields & field)
        self.record(SAMPLE, body, MODE_KERNEL if chain[:1] == [KERNEL] else MODE_USER)

    def pipe_bytes(self):
        attrs = [self.encode(ATTR, self.attr(event) + self.words([event.id])) for event in self.events]
        features = [
            self.encode(TRACING_DATA, self.pack("II", len(payload), 0)) + payload
            if feature == 1
            else self.encode(FEATURE, self.words([feature]) + payload)
            for feature, payload in sorted(self.features.items())
        ]
        return b"".join(
            [self.words([0x32454C4946524550, 16]), *attrs, *features, *self.build_ids, *self.records]
        )

    def file_bytes(self, finished=True):
        """Unless `finished`, it is what a killed recorder leaves."""
        features = dict(
            sorted({**self.features, **({2: b"".join(self.build_ids)} if self.build_ids else {})}.items())
        )
        ids = self.words([event.id for event in self.events])
        attrs = b"".join(
            self.attr(event) + self.words([104 + 8 * i, 8]) for i, event in enumerate(self.events)
        )
        data = b"".join(self.records)
        data_offset = 104 + len(ids) + len(attrs)
        bits = sum(1 << feature for feature in features)
        header = self.words(
            [
                0x32454C4946524550,
                104,
                ATTR_SIZE + 16,
                104 + len(ids),
                len(attrs),
                data_offset,
                len(data) * finished,
                0,
                0,
                *(bits >> shift & 2**64 - 1 for shift in range(0, 256, 64)),
            ]
        )
        table, offset = b"", data_offset + len(data) + 16 * len(features)
        for payload in features.values():
            table += self.words([offset, len(payload)])
            offset += len(payload)
        return header + ids + attrs + data + (table + b"".join(features.values())) * finished

    def write(self, path, pipe=False, finished=True):
        Path(path).write_bytes(self.pipe_bytes() if pipe else self.file_bytes(finished))
        return Path(path)


def walk(data):
    """Yield (offset, type, size) for each record of a little-endian recording, without inflating any."""
    header_size, _, _, _, start, size = struct.unpack_from("<6Q", data, 8)
    offset, end = (16, len(data)) if header_size == 16 else (start, start + size if size else len(data))
    while offset + 8 <= end:
        kind, _, size = struct.unpack_from("<IHH", data, offset)
        yield offset, kind, size
        payload = {TRACING_DATA: "<I", AUXTRACE: "<Q"}.get(kind)
        offset += max(size, 8) + (struct.unpack_from(payload, data, offset + 8)[0] if payload else 0)
