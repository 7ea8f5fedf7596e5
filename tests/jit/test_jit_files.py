"""Perf maps and jitdumps, with made-up recordings."""
import mmap
import os
import platform
import re
import select
import subprocess

from support.harness import UNSPOOL, TestCase, main, unspool
from support.jitdump import Jitdump
from support.perfdata import USER, Recording

PID, CODE, SECOND = 4_200_007, 0x7F00_0000_0000, 10**9  # no real process has that pid
NOPS = b"\x90" * 64


class JitCase(TestCase):
    def setUp(self):
        self.jit_dir, self.path = self.scratch(), self.scratch() / "perf.data"
        self.data = self.recording()

    def recording(self, *events, **options):
        data = Recording(*events, **options)
        data.comm(PID, "runtime", time=1)
        data.mmap(PID, CODE, 1 << 28, "//anon", time=2)
        return data

    def announce(self, dump, time=SECOND, folder="/work"):
        name = f"jit-{dump.pid}.dump"
        (self.jit_dir / name).write_bytes(dump.data)
        self.data.mmap(PID, 0x1000, 0x1000, f"{folder}/{name}", time=time)

    def sample(self, *places):
        """Each is an offset from CODE, and a time in seconds."""
        for offset, seconds in places:
            self.data.sample(PID, CODE + offset, time=int(seconds * SECOND))

    def names(self, *options):
        """Of each sample's function. The messages go to `self.messages`."""
        done = unspool("script", "-F", "ip,sym", "-i", self.data.write(self.path), *options)
        self.messages = done.stderr
        return [line.split(None, 1)[1] for line in done.stdout.splitlines() if line.strip()]

    def assert_names(self, wanted):
        self.assertEqual(self.names("--jit-dir", self.jit_dir), wanted)


class PerfMaps(JitCase):
    TEXT = f"{CODE:x} 10 JS:*hot app.js:1:2\n0x{CODE + 0x20:016X} 0x10 long Work.spin(int, é)\n"
    NAMES = ["JS:*hot app.js:1:2", "[unknown]", "long Work.spin(int, é)"]

    def sample_each(self):
        self.sample((0xF, 2), (0x10, 3), (0x20, 4))

    def test_however_it_was_saved(self):
        self.sample_each()
        for text, encoding in [
            (self.TEXT, "utf-8"),
            (self.TEXT.rstrip(), "utf-8-sig"),
            (self.TEXT.replace("\n", " \r\n\r\n"), "utf-16"),
        ]:
            (self.jit_dir / f"perf-{PID}.map").write_bytes(text.encode(encoding))
            self.assert_names(self.NAMES)
            self.assertNotIn(".map", self.messages)

    def test_bad_lines_are_counted(self):
        self.sample_each()
        (self.jit_dir / f"perf-{PID}.map").write_text(f"start size name\n{self.TEXT}{CODE:x} 1")
        self.assert_names(self.NAMES)
        self.assertIn(f"perf-{PID}.map: skipped 2 lines", self.messages)

    def test_the_last_line_wins_and_the_doubt_is_told(self):
        self.sample((8, 2))
        (self.jit_dir / f"perf-{PID}.map").write_text(f"{CODE + 4:x} 10 old\n{CODE:x} 1000 new\n")
        self.assert_names(["new"])
        self.assertIn("several functions in turn", self.messages)

    def test_in_the_sysroot_or_beside_the_recording(self):
        self.sample_each()
        root = self.scratch()
        (root / "tmp").mkdir()
        (root / f"tmp/perf-{PID}.map").write_text(self.TEXT)
        self.assertEqual(self.names("--sysroot", root), self.NAMES)
        empty = "--sysroot", self.scratch()
        self.assertEqual(self.names(*empty, "--sysroot", root, *empty), self.NAMES)
        self.assertEqual(self.names(), ["[unknown]"] * 3)
        self.path.with_name(f"perf-{PID}.map").write_text(self.TEXT)
        self.assertEqual(self.names(), self.NAMES)

    def test_by_the_pid_in_a_container(self):
        self.data.mmap(PID, 0x1000, 0x1000, "/tmp/hsperfdata_app/7", executable=False, time=3)
        self.sample_each()
        (self.jit_dir / "perf-8.map").write_text(self.TEXT)
        self.assert_names(["[unknown]"] * 3)
        (self.jit_dir / "perf-1.map").write_text(self.TEXT)
        self.assert_names(self.NAMES)
        self.assertIn(f"perf-1.map was taken for the perf map of process {PID}", self.messages)
        (self.jit_dir / "perf-7.map").write_text(f"{CODE:x} 10 seventh\n")
        self.assert_names(["seventh", "[unknown]", "[unknown]"])

    def test_a_map_that_grows_while_the_recording_is_streamed(self):
        perf_map = self.jit_dir / f"perf-{PID}.map"
        perf_map.write_text(f"{CODE:x} 10 early\n")
        self.sample((0, 2))
        self.data.round()
        self.data.round()
        head = self.data.pipe_bytes()
        self.sample((0x10, 3))
        self.data.sample(PID, CODE + 0x11, chain=[USER, CODE + 0x11, CODE + 0xF], time=4 * SECOND)
        command = UNSPOOL, "script", "-q", "-F", "ip,sym", "--jit-dir", self.jit_dir, "-"
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as script:
            script.stdin.write(head)
            self.assertTrue(select.select([script.stdout], [], [], 60)[0], "the first sample was held back")
            self.assertIn(b"early", script.stdout.read(4096))
            perf_map.write_text(f"{CODE:x} 10 early\n{CODE + 0x10:x} 10 late\n")
            rest = script.communicate(self.data.pipe_bytes()[len(head) :], timeout=60)[0]
        # Only the function's start shows that it is in its prologue.
        self.assertRegex(rest.decode(), r"(?s)late.*late\s+\w+ \[gap\]\s+\w+ early")

    def test_script_shows_addresses(self):
        self.sample((0x24, 2))
        (self.jit_dir / f"perf-{PID}.map").write_text(self.TEXT)
        options = "-F", "+dsoff,+srcline", "--jit-dir", self.jit_dir
        text = unspool("script", *options, "-i", self.data.write(self.path)).stdout
        self.assertIn(f".map+{CODE + 0x24:#x})", text)
        self.assertIn(f"[anon][{CODE + 0x24:x}]", text)

    def test_an_empty_map_is_reported(self):
        self.sample((0, 2))
        (self.jit_dir / f"perf-{PID}.map").touch()
        self.assert_names(["[unknown]"])
        self.assertIn(".map is empty", self.messages)

    def test_a_fifo_does_not_block(self):
        self.sample((0, 2))
        os.mkfifo(self.jit_dir / f"perf-{PID}.map")
        self.assert_names(["[unknown]"])
        self.assertIn("not a regular file", self.messages)


class Jitdumps(JitCase):
    def changing_code(self, shift=0, header_time=None, **options):
        dump = Jitdump(7, SECOND + shift if header_time is None else header_time, **options)
        dump.load(SECOND + shift + 1000, CODE, NOPS, "first", index=1)
        dump.move(3 * SECOND + shift, CODE, CODE + 0x100, len(NOPS), index=1)
        dump.load(5 * SECOND + shift, CODE + 8, NOPS, "second", index=2)
        dump.load(7 * SECOND + shift, CODE + 0x200, NOPS, "logged late", index=3)
        return dump

    def assert_follows_changes(self, dump):
        self.data = self.recording()
        self.announce(dump)
        self.sample((8, 2.9), (8, 3.1), (0x108, 3.2), (8, 5.1), (0x200, 6.9))
        self.assert_names(["first", "[unknown]", "first", "second", "logged late"])
        self.assertNotIn(".dump", self.messages)

    def test_moved_and_replaced_code_in_either_byte_order(self):
        for order in "<>":
            self.assert_follows_changes(self.changing_code(order=order))

    def test_another_clock(self):
        self.assert_follows_changes(self.changing_code(shift=-SECOND // 2))
        self.assert_follows_changes(self.changing_code(shift=86400 * SECOND))
        self.assert_follows_changes(
            self.changing_code(shift=86400 * SECOND, header_time=17 * 10**14)
        )  # as V8

    def test_a_clock_that_cannot_be_related_gives_the_last_function(self):
        self.announce(self.changing_code(flags=1))
        self.sample((0, 2), (8, 2))
        self.assert_names(["first", "second"])
        self.assertIn("several functions in turn", self.messages)

    def test_a_cut_file_gives_its_whole_records(self):
        dump = self.changing_code()
        del dump.data[-5:]
        self.announce(dump)
        self.sample((8, 6), (0x200, 8))
        self.assert_names(["second", "[unknown]"])
        self.assertIn("jit-7.dump: it is cut short", self.messages)

    def test_the_hosts_files_serve_only_its_own_recordings(self):
        for hostname, name in (platform.node(), "first"), ("elsewhere", "[unknown]"):
            self.data = self.recording(arch=platform.machine(), hostname=hostname, release=platform.release())
            self.announce(self.changing_code(), folder=self.jit_dir)
            self.sample((8, 2))
            self.assertEqual(self.names(), [name])
        self.assertIn("jit-7.dump was not found", self.messages)

    def test_lines(self):
        for padding, shift in (0, 0), (0xDEADBEEF, 64):  # V8 adds the size of an ELF header
            self.data, dump = self.recording(), Jitdump(7, SECOND, padding=padding)
            rows = [(0, 10, b"a.js"), (8, 11, b"\xff"), (16, 5, b"b.js")]
            dump.lines(SECOND, CODE, [(CODE + shift + offset, line, file) for offset, line, file in rows])
            dump.load(SECOND, CODE, NOPS, "f")
            self.announce(dump)
            self.sample((7, 2), (8, 3), (63, 4))
            done = unspool(
                "script", "-F", "ip,srcline", "--jit-dir", self.jit_dir, self.data.write(self.path)
            )
            self.assertEqual(
                [word for word in done.stdout.split() if ".js" in word], ["a.js:10", "a.js:11", "b.js:5"]
            )

    def test_paths_that_node_wrote_from_freed_memory(self):
        script, garbage = "/srv/my application/main.js", b"\xf2{\x80E\0\0\0\0c\xf6[m\xe4\n\xa3\x11"
        files = (
            garbage + script[16:].encode(),
            garbage + b"/other.js",
            b"node:fs",
            garbage + script[16:].encode(),
        )
        dump = Jitdump(7, SECOND, padding=0xDEADBEEF)
        dump.lines(SECOND, CODE, [(CODE + 64 + index, 10 + index, file) for index, file in enumerate(files)])
        dump.load(SECOND, CODE, NOPS, f"JS:*get size {script}:9:1")
        self.announce(dump)
        self.sample((0, 2), (1, 3), (2, 4), (3, 5))
        done = unspool("script", "-F", "ip,srcline", "--jit-dir", self.jit_dir, self.data.write(self.path))
        self.assertEqual(re.findall(r"\S+:1\d", done.stdout), ["main.js:10", "node:fs:12", "main.js:13"])

    def test_100000_functions_and_a_late_announcement_give_one_result_with_any_threads(self):
        dump = Jitdump(7, 3 * SECOND)
        for index in range(100_000):  # a hundred at each address
            dump.load(3 * SECOND + index * 1000, CODE + index % 1000 * 16, NOPS[:16], f"f{index}", index)
        (self.jit_dir / f"perf-{PID}.map").write_text(f"{CODE:x} 100000 early\n")
        for index in range(1000):
            self.data.sample(PID, CODE, time=2 * SECOND + index)
        self.announce(dump, time=3 * SECOND)
        for index in range(0, 100_000, 33):
            self.data.sample(PID, CODE + index % 1000 * 16, time=3 * SECOND + index * 1000 + 500)
        names = self.names("--jit-dir", self.jit_dir, "-j1")
        self.assertEqual(names, ["early"] * 1000 + [f"f{index}" for index in range(0, 100_000, 33)])
        self.assertEqual(self.names("--jit-dir", self.jit_dir, "-j4"), names)


class Forks(JitCase):
    CHILD = PID + 1

    def sample_child(self, *offsets):
        self.data.fork(self.CHILD, PID, time=5 * SECOND)
        for offset in offsets:
            self.data.sample(self.CHILD, CODE + offset, time=9 * SECOND)

    def test_its_own_map_comes_first(self):
        lines = (0, "overwritten"), (0x10, "inherited"), (0x20, "before"), (0x20, "after")
        text = "".join(f"{CODE + offset:x} 10 {name}\n" for offset, name in lines)
        (self.jit_dir / f"perf-{PID}.map").write_text(text)
        (self.jit_dir / f"perf-{self.CHILD}.map").write_text(f"{CODE:x} 10 own\n")
        self.sample_child(0, 0x10, 0x20)
        self.sample((0, 10))
        self.assert_names(["own", "inherited", "[unknown]", "overwritten"])

    def test_new_memory_inherits_nothing(self):
        (self.jit_dir / f"perf-{PID}.map").write_text(f"{CODE:x} 10 parents\n")
        self.sample_child(0)
        self.data.mmap(self.CHILD, CODE, 0x1000, "//anon", time=10 * SECOND)
        self.data.sample(self.CHILD, CODE, time=11 * SECOND)
        self.assert_names(["parents", "[unknown]"])

    def sample_with_one_jitdump(self):
        dump = Jitdump(PID, SECOND)
        dump.load(2 * SECOND, CODE, NOPS, "before")
        dump.load(6 * SECOND, CODE, NOPS, "after")
        dump.load(6 * SECOND, CODE + 0x40, NOPS, "later")
        dump.load(7 * SECOND, CODE + 0x80, NOPS, "parents")
        dump.load(8 * SECOND, CODE + 0x80, NOPS, "childs", pid=self.CHILD)
        self.announce(dump)
        self.sample_child(0, 0x40, 0x80)
        self.sample((0, 10), (0x80, 11))

    def test_a_jitdump_counts_up_to_the_fork(self):
        self.sample_with_one_jitdump()
        self.assert_names(["before", "[unknown]", "childs", "after", "parents"])

    def test_shared_memory_holds_what_either_wrote(self):
        self.data.mmap(PID, CODE, 0x1000, "/dev/zero (deleted)", time=3, flags=mmap.MAP_SHARED)
        self.sample_with_one_jitdump()
        self.assert_names(["after", "later", "childs", "after", "childs"])


class Dialects(JitCase):
    def test_methods_that_run_from_an_assembly(self):
        self.data.mmap(PID, CODE, 0x1000, "/app/Library.dll", time=3)
        self.data.mmap(PID, CODE + 0x1000, 0x1000, "/app/library.so", time=3)
        dump = Jitdump(PID, SECOND)
        dump.load(2 * SECOND, CODE, NOPS, "precompiled")
        dump.load(2 * SECOND, CODE + 0x1000, NOPS, "unloaded")
        self.announce(dump)
        self.sample((0, 3), (0x40, 4), (0x1000, 5))
        self.assert_names(["precompiled", "[unknown]", "[unknown]"])

    def test_lines_as_llvm_writes_them(self):
        self.sample((0, 3), (0x50, 4))
        for shift in 0, 0x40:
            dump = Jitdump(PID, SECOND)
            dump.lines(SECOND, CODE, [(CODE + shift, 1, b"a.c"), (CODE + shift + 0x48, 2, b"a.c")])
            dump.load(SECOND, CODE, NOPS * 2, "function")
            self.announce(dump)
            options = "-F", "ip,srcline", "--jit-dir", self.jit_dir
            text = unspool("script", *options, "-i", self.data.write(self.path)).stdout
            self.assertEqual(re.findall(r"a\.c:(\d+)", text), ["1", "2"])


if __name__ == "__main__":
    main()
