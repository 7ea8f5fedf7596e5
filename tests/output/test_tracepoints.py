"""The fields of tracepoints in `script`."""
from support.harness import TestCase, main, need_perf, run, unspool
from support.perfdata import RAW, USUAL, Event, Recording

ID, TRACEPOINT, TRACING_DATA, TEXT = 300, 2, 1, 0xFFFF_FFFF_8100_0000
FIELDS = f"""name: moved
ID: {ID}
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:unsigned long site;\toffset:8;\tsize:8;\tsigned:0;
\tfield:int count;\toffset:16;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;

"""


class Tracepoints(TestCase):
    def recording(self, print_format, **options):
        data = Recording(Event("demo:moved", USUAL | RAW, TRACEPOINT, ID), **options)
        text = f"{FIELDS}print fmt: {print_format}\n".encode()
        head = b"\x17\x08\x44tracing0.6\0" + data.pack("?BI", data.order == ">", 8, 4096)
        layouts = b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        formats = data.pack("II5sIQ", 0, 1, b"demo", 1, len(text)) + text
        data.features[TRACING_DATA] = head + layouts + formats + bytes(16)
        data.kernel(TEXT, 0x1000)
        return data

    def sample(self, data, count, path=b"/a", site=0):
        raw = data.pack("HBBiQiI12s", ID, 0, 0, 7, site, count, len(path) + 1 << 16 | 24, path)
        data.sample(7, 0x1000, raw=raw)

    def fields(self, data, *options):
        done = unspool("script", "-F", "trace", "-i", data.write(self.scratch() / "perf.data"), *options)
        self.messages = done.stderr
        return [line.strip() for line in done.stdout.splitlines()]

    def test_numbers_strings_and_flags_in_either_byte_order(self):
        flags = '__print_flags(REC->count, "|", {1, "READ"}, {4, "SYNC"})'
        for big_endian in False, True:
            data = self.recording(
                f'"%s n=%d %s", __get_str(path), REC->count, {flags}', big_endian=big_endian
            )
            for count, path in (5, b"/a"), (1, b"\x1b[2J\nb"), (5, b"/a"):
                self.sample(data, count, path)
            self.assertEqual(
                self.fields(data), ["/a n=5 READ|SYNC", r"\x1b[2J\x0ab n=1 READ", "/a n=5 READ|SYNC"]
            )

    def test_kernel_functions_are_named(self):
        data, kallsyms = (
            self.recording('"%pS in %ps", (void *)REC->site, (void *)REC->site'),
            self.scratch() / "k",
        )
        kallsyms.write_text(f"{TEXT:x} T _text\n{TEXT + 0x100:x} T worker\n{TEXT + 0x200:x} T _etext\n")
        self.sample(data, 0, site=TEXT + 0x11C)
        self.sample(data, 0, site=0x10)
        self.assertEqual(self.fields(data, "--kallsyms", kallsyms), ["worker+0x1c in worker", "0x10 in 0x10"])

    def test_a_division_by_zero_costs_one_sample_its_fields(self):
        data = self.recording('"share=%d", 100 / REC->count')
        for count in 4, 0, 5:
            self.sample(data, count)
        self.assertEqual(self.fields(data)[::2], ["share=25", "share=20"])

    def test_a_missing_format_is_reported(self):
        data = self.recording('"n=%d", REC->count')
        data.features[TRACING_DATA] = data.features[TRACING_DATA][:100]
        self.sample(data, 1)
        self.assertEqual(self.fields(data), [""])
        self.assertIn("fields of demo:moved are left out: its format was not recorded", self.messages)

    def test_as_perf_prints_them(self):
        need_perf()
        path = self.scratch() / "perf.data"
        events = "sched:sched_process_exec,raw_syscalls:sys_enter,raw_syscalls:sys_exit"
        if run("perf", "record", "-N", "-e", events, "-o", path, "true", check=False).returncode:
            self.skipTest("perf cannot record tracepoints on this machine")
        ours, theirs = unspool("script", "-F", "trace", "-i", path), run(
            "perf", "script", "-F", "trace", "-i", path
        )
        self.assertEqual(ours.stdout.split(), theirs.stdout.split())


if __name__ == "__main__":
    main()
