"""Every kind of container and record gives the samples that were put in, in time order."""
import bz2
import gzip
import lzma
import os
import random
import select
import struct
import subprocess

from support import harness
from support import perfdata as pd
from support.harness import need, run, unspool
from support.samples import read_samples


def zstd(data):
    need("zstd")
    return run("zstd", "-c", input=data, text=False).stdout


def layered(data):
    return gzip.compress(bz2.compress(zstd(lzma.compress(data))))


COMPRESSORS = gzip.compress, zstd, lzma.compress, bz2.compress


def started(*events, **options):
    data = pd.Recording(*events, **options)
    data.comm(7, "app", time=0)
    data.mmap(7, 0x10000, 0x10000, "/no/app", time=0)
    return data


def counted(count=50, **options):
    """The Nth sample is at offset N of /no/app."""
    data = started(**options)
    for number in range(count):
        data.sample(7, 0x10000 + number)
        if number % 7 == 0:
            data.round()
    return data


def compress_records(data, kind, piece=61):
    """Pieces this small make inner records and their headers straddle the outer ones."""
    stream = zstd(b"".join(data.records))
    data.records = []
    for start in range(0, len(stream), piece):
        part = stream[start : start + piece]
        data.record(kind, part if kind == pd.COMPRESSED else data.words([len(part)]) + pd.padded(part))
        data.record(200)
    return data


class ReadingTest(harness.TestCase):
    def save(self, contents):
        path = self.scratch() / "perf.data"
        path.write_bytes(contents.file_bytes() if isinstance(contents, pd.Recording) else contents)
        return path

    def samples(self, contents, *arguments):
        return read_samples(self.save(contents), *arguments)[0]

    def offsets(self, path, **options):
        samples, _ = read_samples(path, **options)
        self.assertEqual({(s.comm, s.frames[0][0]) for s in samples}, {("app", "/no/app")})
        return [sample.frames[0][1] for sample in samples]

    def assert_order(self, found, expected):
        """Unlike assertEqual, it fails quickly on long lists."""
        self.assertEqual(len(found), len(expected))
        self.assertEqual([pair for pair in zip(found, expected) if pair[0] != pair[1]][:5], [])

    def offsets_through_pipe(self, contents):
        return self.offsets("-", input=contents.decode("utf-8", "surrogateescape"))


class Containers(ReadingTest):
    def test_formats_byte_orders_and_whole_file_compression(self):
        for big_endian in (False, True):
            data = counted(big_endian=big_endian)
            for form in (data.file_bytes, data.pipe_bytes):
                for wrap in (bytes, *COMPRESSORS, layered):
                    with self.subTest(big_endian=big_endian, form=form.__name__, wrap=wrap):
                        self.assert_order(self.offsets(self.save(wrap(form()))), range(50))
                        self.assert_order(self.offsets_through_pipe(wrap(form())), range(50))

    def test_redirected_file_of_several_compressed_streams(self):
        whole = counted().file_bytes()
        for wrap in COMPRESSORS:
            with self.save(
                wrap(whole[:5]) + wrap(b"") + wrap(whole[5:999]) + wrap(whole[999:])
            ).open() as file:
                self.assert_order(self.offsets("-", stdin=file), range(50))

    def test_layers_that_outgrow_their_buffers(self):
        data, noise = started(), random.Random(1)
        for number in range(50):
            data.sample(7, 0x10000 + number)
            data.record(200, noise.randbytes(8000) + bytes(32000))
        self.assert_order(self.offsets_through_pipe(layered(data.pipe_bytes())), range(50))

    def test_both_kinds_of_compressed_record(self):
        for kind in (pd.COMPRESSED, pd.COMPRESSED2):
            data = compress_records(counted(300), kind)
            self.assert_order(self.offsets(self.save(data)), range(300))
            self.assert_order(self.offsets_through_pipe(data.pipe_bytes()), range(300))

    def test_directory_is_sorted_across_its_shards(self):
        folder, data = self.scratch(), started()
        data.features[24] = data.words([1])
        data.write(folder / "data")
        for shard in range(3):
            data.records = []
            for number in range(shard, 12000, 3):
                data.sample(7, 0x10000 + number, time=5000 + number)
            if shard == 1:
                compress_records(data, pd.COMPRESSED2, 5000)
            (folder / f"data.{shard}").write_bytes(b"".join(data.records))
        self.assert_order(self.offsets(folder), range(12000))

    def test_a_directory_s_header_without_its_shards_says_so(self):
        folder, data = self.scratch(), started()
        data.features[24] = data.words([1])
        data.write(folder / "data")
        for path in folder, self.save(data), self.save(gzip.compress(data.file_bytes())):
            self.assertIn("data.0", unspool("folded", path, check=False).stderr)

    def test_more_than_fits_in_memory_is_still_sorted(self):
        """80 MB in falling order, without rounds: it crosses windows, and a stream's spills to a file."""
        data = started(pd.Event(fields=pd.USUAL | pd.RAW))
        for number in reversed(range(1300)):
            data.sample(7, 0x10000 + number, time=5000 + number, raw=bytes(62004))
        self.assert_order(self.offsets(self.save(data)), range(1300))
        compress_records(data, pd.COMPRESSED, 60000)
        self.assert_order(self.offsets(self.save(data)), range(1300))

    def test_a_live_stream_is_printed_as_it_comes(self):
        command = [harness.UNSPOOL, "script", "-q", "-i", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdin.write(counted().pipe_bytes())
            process.stdin.flush()
            is_ready = select.select([process.stdout], [], [], 60)[0]
            process.stdin.close()
            self.assertTrue(is_ready)
            self.assertIn(b"/no/app", process.stdout.read())


class Records(ReadingTest):
    def test_every_field_in_any_combination(self):
        optional = [pd.ADDR, pd.ID, pd.STREAM_ID, pd.CPU, pd.READ, pd.RAW, pd.BRANCH_STACK, pd.REGS_USER]
        optional += [pd.STACK_USER, pd.DATA_SRC]
        chance = random.Random(1)
        events = [
            pd.Event(
                f"e{number}",
                pd.USUAL & ~pd.CPU | pd.WEIGHT | sum(f for f in optional if chance.random() < 0.5),
                read_format=8 | 1 | 16,
                branch_type=(number & 1) << 17 | (number & 2) << 18,
                register_mask=0xFF0FFF,
                stack_size=16,
            )
            for number in range(40)
        ]
        for big_endian in (False, True):
            data = started(*events, big_endian=big_endian)
            for number, event in enumerate(events):
                branches = data.words([2] + [9] * (6 + (number & 1) + (number & 2)))
                parts = {"counters": [2, 5, 1, 0, 1, 0], "raw": bytes(12), "branches": branches}
                data.sample(7, 0x10000, event=event, weight=number, registers={8: 0x10000}, **parts)
            words = unspool("script", "-F", "event,weight", self.save(data)).stdout.split()
            self.assertEqual(words, [word for n in range(40) for word in (f"e{n}:", str(n))])

    def test_events_told_apart_by_id_and_a_fixed_period(self):
        fields = pd.IP | pd.TID | pd.TIME | pd.ID | pd.CALLCHAIN
        data = started(pd.Event("a", fields, period=10), pd.Event("b", fields, period=20))
        for index in (1, 0):
            data.sample(7, 0x10000, event=data.events[index])
        self.assertEqual([(s.event, s.period) for s in self.samples(data)], [("b", 20), ("a", 10)])

    def test_a_leader_samples_for_its_group(self):
        data = started(*(pd.Event(name, pd.USUAL | pd.READ, read_format=4 | 8) for name in "ab"))
        for a, b in ((10, 3), (25, 3), (30, 10)):
            data.sample(7, 0x10000, counters=[2, a, 100, b, 101])
        expected = [("a", 10), ("b", 3), ("a", 15), ("a", 5), ("b", 7)]
        self.assertEqual([(s.event, s.period) for s in self.samples(data)], expected)

    def test_branch_counters_are_for_a_whole_group(self):
        fields = pd.USUAL | pd.BRANCH_STACK | pd.WEIGHT
        for form in {}, {"pipe": True}, {"finished": False}:
            alone, leader, member = (pd.Event(fields=fields, branch_type=kind) for kind in (8, 8, 1 << 19))
            data = started(alone, leader, member)
            data.group(1, 2)
            data.sample(7, 0x10000, event=leader, branches=data.words([1, 2, 3, 0, 5]), weight=77)
            is_described = form.get("finished", True)
            if is_described:
                data.sample(7, 0x10000, event=alone, branches=data.words([1, 2, 3, 0]), weight=88)
            weights = unspool("script", "-F", "weight", data.write(self.scratch() / "data", **form)).stdout
            self.assertEqual(weights.split(), ["77", "88"][: 1 + is_described])

    def test_a_stray_build_id_flag(self):
        def listed(identity):
            data = pd.Recording()
            data.build_id("/no/app", "ab" * 20)
            body = data.pack("iiQQQ24sII", 7, 7, 0x10000, 0x1000, 0, identity, 5, 2) + pd.padded("/no/app")
            data.timed(pd.MMAP2, body, 7, misc=pd.MODE_USER | 1 << 14)
            data.sample(7, 0x10000)
            return unspool("buildids", self.save(data)).stdout.split()[0]

        for device in (8, 1, 4242, 0), (8, 17, 4242, 0xDEADBEEF), (259, 2, 2**33, 7), (0, 700, 9, 0):
            self.assertEqual(listed(struct.pack("<IIQQ", *device)), "ab" * 20)
        for true_id in "9c" * 8, "00" * 4 + "9c" * 16, "9c" * 16:
            self.assertEqual(
                listed(struct.pack("B3x20s", len(true_id) // 2, bytes.fromhex(true_id))), true_id
            )

    def test_unknown_records_features_and_payloads_are_skipped(self):
        data = counted()
        data.features[200] = b"unknown."
        decoy = data.records[2]
        trace = data.encode(pd.AUXTRACE, data.words([len(decoy), 0, 0, 0, 0])) + decoy
        data.records[4:4] = [data.encode(55, bytes(24)), data.encode(9999, bytes(8)), trace]
        self.assert_order(self.offsets(self.save(data)), range(50))
        self.assert_order(self.offsets_through_pipe(data.pipe_bytes()), range(50))

    def test_order_is_by_time_then_by_position(self):
        data, chance, times = started(), random.Random(2), []
        for round_number in range(30):
            for _ in range(4):
                for time in sorted(chance.randrange(1, 20) + round_number * 10 for _ in range(30)):
                    data.sample(7, 0x10000 + len(times), time=time)
                    times.append(time)
            data.round()
        self.assert_order(self.offsets(self.save(data)), sorted(range(len(times)), key=times.__getitem__))

    def test_deferred_chains_are_found_rounds_later(self):
        data = started(pd.Event(flags=(pd.FLAG_ID_ALL, pd.FLAG_DEFER)))
        in_kernel = [pd.KERNEL, 0xFFFFFFFF81000010, pd.USER_DEFERRED]
        for tid, cookie in ((7, 1), (8, 1), (7, 1), (9, 5)):
            data.sample(7, tid=tid, chain=[*in_kernel, cookie])
            data.round()
        data.deferred_chain(7, 1, [0x10080], tid=8)
        data.round()
        data.deferred_chain(7, 1, [0x10070])
        user_parts = [[offset for path, offset in s.frames if path == "/no/app"] for s in self.samples(data)]
        self.assertEqual(user_parts, [[0x70], [0x80], [0x70], []])

    def test_lost_samples_are_counted_once(self):
        data = counted()
        data.lost(30)
        data.lost(12)
        data.timed(pd.LOST_SAMPLES, data.words([42]), 0, time=0)  # perf's closing count of the same
        data.timed(pd.LOST_SAMPLES, data.words([5]), 7)  # the hardware's own
        data.timed(pd.LOST_SAMPLES, data.words([900]), 0, time=0, misc=1 << 15)  # filtered on purpose
        self.assertRegex(read_samples(self.save(data))[1], r"\b47 samples .*lost")


class Damage(ReadingTest):
    def failure(self, path, *arguments):
        done = unspool("folded", "-i", path, *arguments, check=False)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        return done.stderr

    def test_each_cause_has_its_own_message(self):
        self.assertIn("perf.data is empty", self.failure(self.save(b"")))
        self.assertIn("perf.data is not a perf recording", self.failure(self.save(b"main;work 12\n" * 9)))
        for wrap, cause in (lzma.compress, "damaged xz data"), (bz2.compress, "damaged bzip2 data"):
            self.assertIn(cause, self.failure(self.save(wrap(counted().file_bytes())[:10] + bytes(999))))
            self.assertIn("an empty file that was compressed", self.failure(self.save(wrap(b""))))
        self.assertIn("is cut short", self.failure(self.save(gzip.compress(b"PERFILE2")[:10])))
        self.assertIn("perf.data has no samples", self.failure(self.save(started())))
        self.assertIn("in its header", self.failure(self.save(counted().file_bytes()[:60])))
        self.assertIn("cannot decompress", self.failure(self.save(b"\x1f\x8b" + bytes(99))))
        self.assertIn("No such file", self.failure(self.folder / "absent"))
        self.assertIn("is a directory", self.failure(self.scratch()))
        self.assertIn("--sysroot /no/root", self.failure(self.save(counted()), "--sysroot", "/no/root"))

    def test_a_killed_recording_gives_its_whole_samples(self):
        samples, messages = read_samples(self.save(counted(48).file_bytes(finished=False)[:-5]))
        self.assertEqual(len(samples), 47)
        self.assertIn("never finished", messages)

    def test_damage_costs_only_what_it_touches(self):
        data = counted(7)
        data.record(pd.SAMPLE, data.words([100, 0x10000]))
        data.sample(7, 0x10007)
        data.records.append(bytes(8))
        data.sample(7, 0x10008)
        samples, messages = read_samples(self.save(data))
        self.assertEqual(len(samples), 8)
        self.assertRegex(messages, r"(?s)(?=.*left out)(?=.*bytes that are no record)")

    def test_a_bomb_is_refused(self):
        need("zstd")
        path = self.save(counted().file_bytes(finished=False))
        os.truncate(path, 100 << 20)
        run("zstd", "-q", path)
        self.assertIn("times its size", self.failure(f"{path}.zst"))

    def test_a_bomb_in_a_layer_that_yields_nothing_is_refused(self):
        skipped_frame = b"\x50\x2a\x4d\x18" + (1 << 20).to_bytes(4, "little") + bytes(1 << 20)
        self.assertIn("times its size", self.failure(self.save(zstd(skipped_frame) * 200)))

    def test_a_fifth_layer_is_refused_for_what_it_is(self):
        path = self.save(zstd(layered(counted().file_bytes())))
        self.assertIn("compressed more than 4 times", self.failure(path))

    def test_bytes_after_the_compressed_stream_cost_no_sample(self):
        for wrap in COMPRESSORS:
            samples, messages = read_samples(self.save(wrap(counted().pipe_bytes()) + b"something else" * 3))
            self.assertEqual(len(samples), 50)
            self.assertIn("could be decompressed only in part", messages)

    def test_a_cut_at_any_byte(self):
        data = counted(9)
        for whole in (data.file_bytes(), data.pipe_bytes()):
            ends = [offset + size for offset, kind, size in pd.walk(whole) if kind == pd.SAMPLE]
            lines = run(harness.tool("cut"), self.save(whole)).stdout.splitlines()
            self.assertEqual(len(lines), len(whole) + 1)
            for size, line in zip(range(len(whole), -1, -1), lines):
                expected = sum(end <= size for end in ends)
                if expected or line.isdigit():
                    self.assertEqual(line, str(expected), size)
                else:
                    self.assertRegex(line, "is empty|cut short", size)

    def test_a_cut_in_compressed_bytes(self):
        records = compress_records(counted(9), pd.COMPRESSED2).file_bytes()
        for whole in (records, *(wrap(counted(9).pipe_bytes()) for wrap in COMPRESSORS)):
            lines = run(harness.tool("cut"), self.save(whole)).stdout.splitlines()
            counts = [int(line) if line.isdigit() else 0 for line in lines]
            self.assertEqual((counts[0], counts), (9, sorted(counts, reverse=True)))


if __name__ == "__main__":
    harness.main()
