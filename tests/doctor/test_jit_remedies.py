"""The remedies for generated code: on real runtimes where they are installed, and on stand-ins for all."""
import shutil
from pathlib import Path

from doctor.remedies import RecordedCase, follows
from support import harness
from support.harness import ROOT, need, run
from support.jitdump import collect_jit_files
from support.scene import doctor, put

PROGRAMS = ROOT / "tests/jit/programs"
# The program of each runtime, and the switch that its documentation gives.
DOCUMENTED = {
    "any-runtime": ("nodeless", "/tmp/perf-PID.map"),
    "node": ("node", "--perf-basic-prof"),
    "java": ("java", "-XX:+DumpPerfMapAtExit"),
    "python": ("python3.12", "-X perf"),
    "luajit": ("luajit-2.1", "-DLUAJIT_USE_PERFTOOLS"),
    "dotnet": ("libcoreclr.so", "DOTNET_PerfMapEnabled=1"),
    "mono": ("mono-sgen", "--jitmap"),
    "erlang": ("beam.smp", "+JPperf true"),
    "ruby": ("libruby-3.3.so.3.3", "--yjit-perf"),
    "php": ("php-fpm8.2", "opcache.jit_debug=16"),
    "julia": ("libjulia-codegen.so.1", "ENABLE_JITPROFILING=1"),
    "wasmtime": ("wasmtime", "--profile=perfmap"),
    "qemu": ("qemu-system-arm", "-perfmap"),
}
STAND_IN = ";main;generated;spin$"


class Runtimes(RecordedCase):
    def run_with(self, remedy, command, *options):
        """Records as the remedy, if any, says. What is left in /tmp is moved beside the recording."""
        for_runtime, _, for_recorder = (remedy or "").partition(", and record with ")
        flags = type(remedy)(for_runtime).options if remedy else []
        start = "sh", "-c", 'echo $$ >pid; exec env "$@"', "sh", *(remedy.settings if remedy else [])
        options = "-F", 499, "--call-graph", "dwarf,65528", *options, *for_recorder.split()
        data = self.record([*start, command[0], *flags, *command[1:]], *options)
        collect_jit_files(int((self.here / "pid").read_text()), data.parent)
        return data


class StandIns(Runtimes):
    """programs/generator.c, under a runtime's name."""

    def generator(self, name, *arguments):
        program = self.folder / "generator"
        if not program.exists():
            run("gcc", "-O1", Path(__file__).with_name("programs") / "generator.c", "-o", program)
        return [put(program, self.here / name), *arguments]

    @follows("jit-names", " ".join(DOCUMENTED))
    def test_each_runtime_is_told_its_own_switch(self):
        name, switch = DOCUMENTED[self.word]
        self.assertIn(switch, self.consult(self.run_with(None, self.generator(name))))
        self.assert_cured(self.run_with(None, self.generator(name, "map")), stack=STAND_IN)

    @follows("jit-frames", "any-runtime python ruby")
    def test_frame_pointers(self):
        name, _ = DOCUMENTED[self.word]
        switch = {"any-runtime": "frame pointers", "python": "-X perf_jit", "ruby": "--yjit-perf"}[self.word]
        self.assertIn(switch, self.consult(self.run_with(None, self.generator(name, "map", "no-record"))))
        self.assert_cured(self.run_with(None, self.generator(name, "map")), stack=STAND_IN)

    @follows("jit-names", "copy-perf-map")
    def test_a_map_that_was_left_on_the_target(self):
        data, target, folder = (
            self.run_with(None, self.generator("app", "map")),
            self.scratch(),
            self.scratch(),
        )
        (written,) = data.parent.glob("*.map")
        put(written, target / "tmp" / written.name)
        written.unlink()
        remedy = self.consult(data)
        shutil.copy(f"{target}{remedy.part(r'copy (/[^ ]+)')}", folder)
        self.assert_cured(data, *remedy.options_with(folder), stack=STAND_IN)

    @follows("jit-names", "copy-jitdump")
    def test_a_jitdump_that_was_left_on_the_target(self):
        run("gcc", PROGRAMS / "chain.c", "-o", self.here / "app")
        data, folder = self.record(["./app"]), self.scratch()
        target = self.here.rename(f"{self.here}-target")
        put(target / "app", self.here / "app")
        remedy = self.consult(data)
        shutil.copy(remedy.part(r"Copy (/\S+)").replace(str(self.here), str(target)), folder)
        self.assert_cured(data, *remedy.options_with(folder), stack=";main;jit_0", share=0.5)


class Real(Runtimes):
    def follow(self, command, stack, *options, share=0.15, whole=True):
        need(command[0])
        remedy = self.consult(self.run_with(None, command, *options), share=0.05)
        self.assert_cured(self.run_with(remedy, command, *options), stack=stack, share=share, whole=whole)

    def script(self, name, *shorter):
        """One of the programs of tests/jit, with fewer rounds."""
        (self.here / name).write_text((PROGRAMS / name).read_text().replace(*shorter))
        return name

    @follows("jit-names", "node")
    def test_node(self):
        self.follow(["node", self.script("spin.js", "1500", "150")], r"spin\.js[^;]*$", share=0.1)

    @follows("jit-frames", "node")
    def test_node_in_prologues(self):
        need("node")
        source = """function leaf(x) { return x + 1 }
            function outer() { for (let i = 0; i < 6e7; i++) leaf(i) } outer()"""
        command, chains = ["node", "--no-turbo-inlining", "-e", source], ("--call-graph", "fp")
        remedy = self.consult(
            self.run_with(None, ["node", "--perf-basic-prof", *command[1:]], *chains), share=0.01
        )
        data = self.run_with(remedy, command, *chains)
        self.assertEqual(doctor(data)["with_gap"], 0)
        self.assert_cured(data, stack="outer[^;]*;[^;]*leaf[^;]*$", share=0.1)

    @follows("jit-names jit-frames", "java")
    def test_java(self):
        need("java", "javac")
        if not (self.folder / "Spin.class").exists():
            source = self.script("Spin.java", "1500", "200")
            run("javac", "-J-XX:TieredStopAtLevel=1", "-d", self.folder, source, cwd=self.here)
        command = ["java", "-XX:-Inline", "-cp", self.folder, "Spin"]
        if self.problem == "jit-frames":
            command[1:1] = "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"
        self.follow(command, "middle[^;]*;[^;]*hotLeaf[^;]*$")

    @follows("jit-frames", "luajit")
    def test_luajit(self):
        self.follow(["luajit", PROGRAMS / "spin.lua"], ";lua_pcall;")

    @follows("jit-names", "php")
    def test_php(self):
        jit = "-dopcache.enable_cli=1", "-dopcache.jit_buffer_size=8M", "-dopcache.jit=tracing"
        self.follow(["php", *jit, PROGRAMS / "spin.php"], "hotLeaf[^;]*$", whole=False)

    @follows("jit-names jit-frames", "ruby")
    def test_ruby(self):
        need("ruby")
        if run("ruby", "--yjit-perf=fp", "-e", "RubyVM::YJIT", check=False).returncode:
            self.skipTest("ruby is older than 3.3, or has no YJIT")
        self.follow(["ruby", "--yjit", "--disable-gems", PROGRAMS / "spin.rb"], "hot_leaf[^;]*$")

    @follows("jit-names", "mono")
    def test_mono(self):
        need("mcs")
        run("mcs", PROGRAMS / "Spin.cs", "-out:Spin.exe", cwd=self.here)
        self.follow(["mono", "Spin.exe"], "HotLeaf[^;]*$")

    @follows("jit-names", "erlang")
    def test_erlang(self):
        loop = "[lists:sum(lists:seq(1, 10000)) || _ <- lists:seq(1, 1000)], halt()."
        self.follow(["erl", "+S", "1", "-noshell", "-eval", loop], "lists:[^;]*$", share=0.1, whole=False)


if __name__ == "__main__":
    harness.main()
