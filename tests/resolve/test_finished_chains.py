"""Finished chains and their notes, as docs/finished-chains.md has them and as earlier releases wrote them."""
import random
import re
from pathlib import Path

from support import harness
from support import perfdata as pd
from support.harness import ROOT, unspool
from support.scene import doctor

BOARD = ("--sysroot", ROOT / "examples/board")
CARDS = ROOT / "examples/cards.data"
# From: unspool 0.1.0 inject -z --sysroot examples/board examples/cards.data
RELEASED = Path(__file__).with_name("injected-0.1.data")
GAP, TRUNCATED, INCOMPLETE = 0x100, 0x200, 0x300
CFI, SIGNAL, SAMPLE = (4 * code + 1 for code in (5, 4, 1))
INTERRUPTED = 2


def with_tail(notes, version=2):
    return bytes(4) + notes + bytes(-len(notes) % 8) + b"\4\0CHAIN" + bytes([version])


class FinishedChains(harness.TestCase):
    def recording(self, *samples, fields=pd.USUAL | pd.RAW):
        event = pd.Event(fields=fields, register_mask=7, flags=(pd.FLAG_ID_ALL, pd.FLAG_NO_USER_CHAIN))
        data = pd.Recording(event)
        data.mmap(7, 0x10000, 0x1000, "/no/app")
        for chain, raw in samples:
            data.sample(7, chain=chain, raw=raw)
        return data.write(self.folder / "data")

    def test_a_file_of_the_first_release_opens_whole(self):
        for command in ("folded", "--lines"), ("report",):
            self.assertEqual(
                unspool(*command, *BOARD, RELEASED).stdout, unspool(*command, *BOARD, CARDS).stdout
            )
        self.assertEqual(doctor(*BOARD, RELEASED)["ends"], doctor(*BOARD, CARDS)["ends"])

    def test_gaps_and_ends_need_no_notes(self):
        reasons = (
            "no_rule binary_missing build_id_mismatch bad_memory broken_chain frame_layout depth_limit "
            "kernel_limit not_recorded stack_switch lbr untouched_page"
        ).split()
        marks = {"truncated": TRUNCATED, **{reason: INCOMPLETE + i for i, reason in enumerate(reasons)}}
        for reason, mark in marks.items():
            chain = [pd.USER, 0x10010, pd.KERNEL, GAP, pd.USER, 0x10020, pd.KERNEL, mark]
            report = doctor(self.recording((chain, b""), fields=pd.USUAL))
            self.assertEqual((report["ends"][reason], report["with_gap"]), (1, 1))

    def test_doctor_says_the_same_after_inject_and_after_another(self):
        source = CARDS
        for name in ("once", "twice"):
            unspool("inject", *BOARD, source, "-o", self.folder / name)
            source = self.folder / name
            for key in ("ends", "frames_via", "findings"):
                self.assertEqual(doctor(*BOARD, source)[key], doctor(*BOARD, CARDS)[key])
        self.assertEqual(unspool("script", *BOARD, source).stdout, unspool("script", *BOARD, CARDS).stdout)

    def test_inject_tells_of_a_stack_that_outgrows_a_record(self):
        data = self.recording(([pd.USER, *[0x10010] * 8182], b""), ([pd.USER, 0x10010], b""), fields=pd.USUAL)
        options = "--max-stack", 20000
        self.assertEqual(doctor(*options, data)["ends"]["root"], 2)
        log = unspool("inject", *options, data, "-o", self.folder / "cut").stderr
        self.assertRegex(log, "warning: .*1 stack")
        ends = doctor(*options, self.folder / "cut")["ends"]
        self.assertEqual((ends["root"], ends["depth_limit"]), (1, 1))

    def sources(self, raw):
        data = self.recording(([pd.USER, 0x10010, 0x10020, 0x10030], raw))
        return re.findall(r"(\w+) via (\S+)", unspool("script", "-F", "ip,via", data).stdout)

    def test_notes_give_sources_and_those_of_another_version_are_passed_over(self):
        notes = bytes([0, 0, CFI, 0x90, 0x20, SIGNAL | INTERRUPTED, 16, SAMPLE | INTERRUPTED, 8, 0])
        self.assertEqual(
            self.sources(with_tail(notes)), [("10010", "sample"), ("10020", "signal"), ("10031", "cfi")]
        )
        self.assertEqual([via for _, via in self.sources(with_tail(notes, 3))], ["sample", "chain", "chain"])

    def test_a_short_entry_repeats_the_source(self):
        notes = bytes([0, 0, CFI, 0x90, 0x20, 8, SAMPLE | INTERRUPTED, 8, 0])
        self.assertEqual([via for _, via in self.sources(with_tail(notes))], ["sample", "cfi", "cfi"])

    def test_notes_on_more_or_fewer_frames_than_the_chain_has_are_passed_over(self):
        for entries in [CFI, 0x90, 0x20, 8], [CFI, 0x90, 0x20, 8, 8, 8]:
            notes = with_tail(bytes([0, 0, *entries, 0]))
            self.assertEqual([via for _, via in self.sources(notes)], ["sample", "chain", "chain"])

    def test_damaged_notes_cost_no_sample(self):
        rng = random.Random(1)
        heads = [bytes([rng.randrange(16), rng.randrange(4)]) for _ in range(500)]
        raws = [
            with_tail(head + bytes(rng.choices((0, 1, 2, 8, 255), k=rng.randrange(60)))) for head in heads
        ]
        data = self.recording(*(([pd.USER, 0x10010, 0x10020], raw) for raw in raws))
        self.assertEqual(doctor("--stitch", data)["stacks"], len(raws))


if __name__ == "__main__":
    harness.main()
