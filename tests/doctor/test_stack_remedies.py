"""The remedies for short stacks, followed on real recordings."""
import os
import subprocess

from doctor.remedies import FRAME_POINTERS, RecordedCase, follows
from support import harness
from support.harness import need, run
from support.perfdata import BRANCH_STACK, USER, USUAL, Event, Recording
from support.scene import BASE, PID, Elf, doctor, objcopy, put

SNAPSHOTS, CHAINS = ("--call-graph", "dwarf,65528"), ("--call-graph", "fp")
NO_TABLES = "-fno-asynchronous-unwind-tables"
GRADUAL = ";main;reach;descend_slowly;"
C_FLAGS = r"-fno-|-fasync|-fstack|-mno|\.cfi"

RUST = """
#![no_main]
static mut SINK: u64 = 0;
#[no_mangle] #[inline(never)] fn spin(bytes: *const u8) {
    let start = std::time::Instant::now();
    while start.elapsed().as_millis() < 50 || unsafe { SINK } < 20_000_000 {
        for _ in 0..100_000 { unsafe { SINK += 1 + std::ptr::read_volatile(bytes) as u64 } }
    }
}
#[no_mangle] #[inline(never)] fn reach() { spin([0u8; 100_000].as_mut_ptr()); unsafe { SINK += 1 } }
#[no_mangle] extern "C" fn main() -> i32 { reach(); 0 }
"""
GO = """
package main

//go:noinline
func spin(bytes *[100000]byte) {
    for i := 0; i < 100000000; i++ {
        bytes[i&1023]++
    }
}

//go:noinline
func reach() { var bytes [100000]byte; spin(&bytes) }

func main() { reach() }
"""
# An OCaml with frame pointers is packaged by opam alone. What makes faults.c stand in for its programs:
LIKE_OCAML = "-Wl,--defsym=caml_start_program=main"


class Stacks(RecordedCase):
    @follows("truncated", "snapshot-size")
    def test_a_larger_snapshot(self):
        for mode in ("dwarf", "unwind"):
            remedy = self.consult(self.record("gradual", "--call-graph", f"{mode},8192"))
            self.assertEqual(remedy.options[1], f"{mode},{self.finding['advised_snapshot_size']}")
            self.assertLess(self.finding["advised_snapshot_size"], 50000)
            self.assert_cured(self.record("gradual", *remedy.options), stack=GRADUAL, share=0.9)

    @follows("truncated", "stitch")
    def test_stitching(self):
        for mode in ("dwarf", "unwind"):
            data = self.record("gradual", "--call-graph", f"{mode},8192")
            self.assert_cured(data, *self.consult(data).options, stack=GRADUAL)

    @follows("snapshot-not-kept", "keep-snapshots snapshots")
    def test_keeping_snapshots_for_a_debug_file(self):
        full = put(self.build(NO_TABLES, "-g"), self.scratch() / "full")
        command, search = [objcopy(full, self.here / "stripped", "--strip-debug"), "long"], (
            "--debug-dir",
            full,
        )
        remedy = self.consult(self.record(command, "--keep-snapshots", 0), *search)
        self.assert_cured(self.record(command, *remedy.options), *search)

    @follows("untouched-page", "stack-clash")
    def test_touching_each_page(self):
        data = self.record("buffer", *SNAPSHOTS)
        remedy = self.consult(data)
        self.assertIn("with_unused_buffer", self.finding["detail"])
        harness.unspool("inject", "-i", data, "-o", self.here / "injected")
        self.assertEqual(self.consult(self.here / "injected"), remedy)
        self.assert_cured(self.record([self.build(*remedy.options), "buffer"], *SNAPSHOTS))

    @follows("signal-stack", "no-onstack")
    def test_a_handler_on_the_usual_stack(self):
        self.assertIn("without SA_ONSTACK", self.consult(self.record("signal")))
        self.assert_cured(self.record([self.build("-DSIGNAL_FLAGS=0"), "signal"]))

    @follows("no-rule", "unwind-tables")
    def test_unwind_tables(self):
        remedy = self.consult(self.record([self.build(NO_TABLES), "long"]))
        self.assert_cured(self.record([self.build(NO_TABLES, *remedy.options), "long"]))

    @follows("no-rule", "cfi-directives")
    def test_directives_for_assembly(self):
        self.assertIn(".cfi", self.consult(self.record("assembly")))
        self.assert_cured(self.record([self.build("-DWITH_CFI"), "assembly"]))

    @follows("no-rule", "debug-file")
    def test_the_table_in_a_debug_file(self):
        full = put(self.build(NO_TABLES, "-g"), self.scratch() / "full")
        data = self.record([objcopy(full, self.here / "stripped", "--strip-debug"), "long"])
        self.assert_cured(data, *self.consult(data).options_with(full.parent))

    @follows("bad-memory", "check-files")
    def test_a_rebuilt_file_without_a_recorded_id(self):
        program = put(self.build("-static"), self.here / "app")
        data = self.perf([program, "plain"], "-B", "--call-graph", "dwarf")
        copy = put(self.build("-static", "-O0"), f"{self.here}/root{program}")
        self.assertEqual(self.consult(data, "--sysroot", self.here / "root").part(r"that ran: (\w+)"), "app")
        put(program, copy)
        self.assert_cured(data, "--sysroot", self.here / "root")

    @follows("depth-limit", "max-stack")
    def test_more_frames(self):
        data = self.record("deep", *SNAPSHOTS)
        self.assert_cured(data, *self.consult(data, "--max-stack", 20).options)

    def follow_to_chains(self, remedy, command, **expected):
        self.assertEqual(len(remedy.commands), 2)
        for recorder in remedy.commands:
            self.assert_cured(self.record(command, recorder=recorder), **expected)

    @follows("truncated untouched-page no-rule bad-memory stack-switch signal-stack", "c-chains")
    def test_chains(self):
        way, *flags = {
            "truncated": ["huge"],
            "untouched-page": ["buffer"],
            "no-rule": ["long", NO_TABLES],
            "bad-memory": ["wrong-table"],
            "stack-switch": ["switch"],
            "signal-stack": ["signal"],
        }[self.problem]
        remedy = self.consult(self.record([self.build(*flags), way], *SNAPSHOTS))
        if self.problem == "bad-memory":
            self.assertRegex(self.finding["title"], "cause is not known")
            self.assertNotIn(".cfi", str(self.finding))
        # A chain omits the function that a signal interrupted.
        self.follow_to_chains(remedy, [self.build(*flags, *remedy.options), way], stack=";main;.*;spin$")

    def rust(self, *settings):
        need("rustc")
        program = self.folder / f"rust{len(settings)}"
        flags = [setting.removeprefix("RUSTFLAGS=") for setting in settings]
        if not program.exists():
            run("rustc", "-O", "-Awarnings", *flags, "-", "-o", program, input=RUST)
        return [program]

    @follows("truncated", "rust-chains")
    def test_chains_in_rust(self):
        remedy = self.consult(self.record(self.rust()))
        self.assertNotRegex(str(self.finding), C_FLAGS)
        self.follow_to_chains(remedy, self.rust(*remedy.settings), stack=";main;.*;spin$")

    @follows("no-frame-pointers", "rust-frame-pointers")
    def test_frame_pointers_in_rust(self):
        remedy = self.consult(self.record(self.rust(), *CHAINS))
        self.assertNotRegex(str(self.finding), C_FLAGS)
        self.assert_cured(self.record(self.rust(*remedy.settings), *CHAINS))

    @follows("truncated", "go-chains")
    def test_chains_in_go(self):
        need("go")
        (self.here / "main.go").write_text(GO)
        run("go", "build", "-o", "program", "main.go", cwd=self.here, env={**os.environ, "CGO_ENABLED": "0"})
        remedy = self.consult(self.record(["./program"]))
        self.assertNotRegex(str(self.finding), C_FLAGS)
        self.follow_to_chains(remedy, ["./program"], stack=r";main\.main;main\.reach;main\.spin$")

    @follows("stack-switch", "ocaml-chains")
    def test_chains_in_ocaml(self):
        remedy = self.consult(self.record([self.build(LIKE_OCAML), "switch"]))
        self.assertIn("ocaml-option-fp", remedy)
        self.assertNotRegex(str(self.finding), C_FLAGS)
        self.follow_to_chains(remedy, [self.build(FRAME_POINTERS), "switch"])

    @follows("no-frame-pointers", "ocaml-frame-pointers")
    def test_frame_pointers_in_ocaml(self):
        self.assertIn(
            "ocaml-option-fp", self.consult(self.record([self.build(LIKE_OCAML), "plain"], *CHAINS))
        )
        self.assertNotRegex(str(self.finding), C_FLAGS)
        self.assert_cured(self.record([self.build(FRAME_POINTERS), "plain"], *CHAINS))

    @follows("no-frame-pointers", "snapshots c-frame-pointers")
    def test_code_without_frame_pointers(self):
        options = self.consult(self.record("plain", *CHAINS)).options
        if self.word == "snapshots":
            self.assert_cured(self.record("plain", *options))
        else:
            self.assert_cured(self.record([self.build(*options), "plain"], *CHAINS))

    @follows("leaf-gap", "snapshots leaf-frame-pointers")
    def test_a_leaf_without_a_record(self):
        program = self.build(FRAME_POINTERS, "-momit-leaf-frame-pointer")
        remedy = self.consult(self.record([program, "leaf"], *CHAINS))
        if self.word == "snapshots":
            data = self.record([program, "leaf"], *remedy.options)
        else:
            data = self.record(
                [self.build(*remedy.options, family=remedy.part(r"with (\w+)")), "leaf"], *CHAINS
            )
        self.assert_cured(data, stack=";main;reach;leaf$")

    @follows("not-recorded", "snapshots chains")
    def test_call_graphs(self):
        command = [self.build(FRAME_POINTERS), "plain"]
        self.assert_cured(self.perf(command, *self.consult(self.perf(command)).options))

    @follows("lbr", "snapshots")
    def test_snapshots_in_place_of_lbr(self):
        """Few machines have LBR, so that recording is made up: it holds only the last call."""
        user_call_stack, program = 1 | 1 << 11, Elf(self.build())
        data = Recording(Event("cycles", USUAL | BRANCH_STACK, type=0, branch_type=user_call_stack))
        program.map(data, program.path, build_id=program.build_id)
        reach, spin = (BASE + program.symbols[name] for name in ("reach", "spin"))
        data.sample(PID, chain=[USER, spin], branches=data.words([1, reach, spin, 0]))
        self.assert_cured(self.record("plain", *self.consult(data.write(self.here / "data")).options))

    def need_large_buffers(self):
        if os.geteuid():
            self.skipTest("only root may lock a large buffer")

    @follows("lost", "larger-buffer lower-rate")
    def test_a_recorder_that_falls_behind(self):
        self.need_large_buffers()
        small = "--call-graph", "dwarf,2048", "-m", "8"
        remedy = self.consult(self.perf("recorder-stalls", *small), share=0.2)
        data = self.perf("recorder-stalls", *small, *remedy.options)
        self.assertEqual(doctor(data)["lost"], 0)
        self.assert_cured(data, share=0.5)

    @follows("unmapped", "larger-buffer")
    def test_a_mapping_that_was_lost(self):
        self.need_large_buffers()
        put(self.build("-shared", "-fPIC"), self.here / "late.so")
        arguments = "maps-while-recorder-stalls", "--call-graph", "dwarf,1024", "-m", "8"
        remedy = self.consult(self.perf(*arguments), share=0.1)
        self.assert_cured(self.perf(*arguments, *remedy.options), stack=";main;reach;work;reach;spin$")

    @follows("unmapped", "proc-map-timeout")
    def test_mappings_that_take_long_to_list(self):
        command = [self.build(FRAME_POINTERS), "serves-with-many-mappings"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                server.stdout.read()
                arguments = ["sleep", "0.2"], "-p", server.pid, *CHAINS, "--proc-map-timeout", 1
                remedy = self.consult(self.perf(*arguments))
                data = self.perf(*arguments, *remedy.options)
            finally:
                server.kill()
        self.assert_cured(data)


if __name__ == "__main__":
    harness.main()
