"""Where binaries and debug files are found."""
import os
import socket
import subprocess
import time
import urllib.request

from locate.finding_case import PATH, Case
from support import harness
from support.harness import need, need_perf, run, unspool
from support.perfdata import Recording
from support.scene import BASE, SOURCE, Elf, build, doctor, objcopy, put, record


class Places(Case):
    def test_nowhere(self):
        self.assert_unnamed(self.data)
        self.assertEqual(self.state(self.data), ("missing", {"absent"}))

    def test_sysroot(self):
        self.assert_named(self.data, *self.sysroot(self.full.path))
        self.assertEqual(self.state(self.data, "--symfs", f"{self.root}/")[0], "verified")

    def test_several_sysroots(self):
        def layers(*contents):
            options = []
            for files in contents:
                options += "--sysroot", self.scratch()
                for path, file in files.items():
                    put(file, f"{options[-1]}{path}")
            return options

        full, other, stripped = {PATH: self.full.path}, {PATH: self.other.path}, {PATH: self.stripped}
        debug = {f"/usr/lib/debug/{self.entry}.debug": self.debug}
        for contents in (full, {}), ({}, other, full), (stripped, debug), (debug, stripped), (stripped, full):
            self.assert_named(self.data, *layers(*contents))
        self.assert_unnamed(self.data, *layers(stripped, other))
        for contents in (full, full), (stripped, stripped):
            options = layers(*contents)
            self.assertEqual(doctor(self.data, *options)["binaries"][0]["file"], f"{options[1]}{PATH}")
        self.assertIn(
            "--sysroot absent",
            unspool("folded", self.data, "--sysroot", "absent", *options, check=False).stderr,
        )

    def test_merged_usr_and_deleted_files(self):
        for recorded, kept in ("/usr/lib/a.so", "/lib/a.so"), ("/lib/b.so (deleted)", "/usr/lib/b.so"):
            self.assert_named(
                record(self.root / "data", self.full, recorded), *self.sysroot(self.full.path, kept)
            )

    def test_perf_cache(self):
        cache = self.perf_cache(self.root / ".debug")
        self.assert_named(self.data, "--sysroot", self.root)
        for option in "--buildid-dir", "--debug-dir", "--sysroot":
            self.assert_named(self.data, option, cache)
        self.assert_named(self.data, env={**os.environ, "HOME": str(self.root)})

    def test_cache_entries_are_checked(self):
        put(self.other.path, self.root / self.entry / "elf")
        self.assert_unnamed(self.data, "--buildid-dir", self.root)

    def test_tar_files_of_perf_archive(self):
        need("tar", "bzip2", "xz")
        cache = self.perf_cache(self.root / "cache")
        for option, suffix in ("--buildid-dir", "bz2"), ("--debug-dir", "gz"), ("--sysroot", "xz"):
            run("tar", "-caf", self.root / f"symbols.tar.{suffix}", "-C", cache, ".")
            self.assert_named(self.data, option, self.root / f"symbols.tar.{suffix}")
        found = doctor(self.data, "--sysroot", "symbols.tar.xz", cwd=self.root)["binaries"][0]["file"]
        self.assertEqual(found, f"symbols.tar.xz{PATH}/{self.full.build_id}/elf")
        os.rename(self.root / "symbols.tar.bz2", self.root / "perf.symbols.tar.bz2")
        put(self.data, self.root / "perf.data")
        run("tar", "-cjf", "all.tar.bz2", "perf.data", "perf.symbols.tar.bz2", cwd=self.root)
        self.assert_named(self.root / "all.tar.bz2")
        self.assertIn("--debug-dir", unspool("folded", self.root / "symbols.tar.gz", check=False).stderr)

    def test_build_id_tree(self):
        self.assert_unnamed(self.data, *self.sysroot(self.stripped))
        self.assert_named(self.data, *self.sysroot(self.debug, f"/usr/lib/debug/{self.entry}.debug"))

    def test_debuglink(self):
        linked = objcopy(self.stripped, self.root / "linked.so", f"--add-gnu-debuglink={self.debug}")
        folder = os.path.dirname(PATH)
        for place in folder, f"{folder}/.debug", f"/usr/lib/debug{folder}":
            self.root = self.scratch()
            self.sysroot(linked)
            self.assert_named(self.data, *self.sysroot(self.debug, f"{place}/work.debug"))

    def test_debuglink_without_build_id_goes_by_checksum(self):
        full = build(self.root / "full.so", "hidden", "-Wl,--build-id=none")
        debug = objcopy(full.path, self.root / "debug/work.debug", "--only-keep-debug")
        linked = objcopy(full.path, self.root / "linked.so", "--strip-all", f"--add-gnu-debuglink={debug}")
        arguments = record(self.root / "data", full, PATH), *self.sysroot(linked), "--debug-dir", debug.parent
        self.assert_named(*arguments)
        debug.write_bytes(debug.read_bytes() + b"changed")
        self.assert_unnamed(*arguments)

    def test_an_unstripped_copy_without_build_id_goes_by_its_code(self):
        def build_without_id(path, name, source=SOURCE):
            return build(self.root / path, name, "-Wl,--build-id=none", source=source)

        full = build_without_id("built/work-1.2.so", "hidden")
        stripped = objcopy(full.path, self.root / "stripped.so", "--strip-sections")
        arguments = record(self.root / "data", full, PATH), *self.sysroot(stripped)
        build_without_id("edited/libwork.so", "impostor", SOURCE.replace("+ 1; }", "+ 2; }"))
        self.assert_unnamed(*arguments, "--debug-dir", self.root / "edited")
        arguments += "--debug-dir", self.root / "edited", "--debug-dir", self.root / "built"
        self.assert_named(*arguments)
        unspool("archive", *arguments, "-o", self.root / "all.tar.zst")
        self.assert_named(self.root / "all.tar.zst")

        build_without_id("built/renamed.so", "impostor")
        self.assert_unnamed(*arguments)
        self.assertIn("other names", unspool("folded", *arguments).stderr)
        put(full.path, self.root / "built/libwork.so")
        self.assert_named(*arguments)

    def test_mini_debug_info(self):
        need("xz")
        run("xz", objcopy(self.debug, self.root / "mini", "--strip-debug"))
        section = f"--add-section=.gnu_debugdata={self.root}/mini.xz"
        self.assert_named(
            self.data, *self.sysroot(objcopy(self.stripped, self.root / "with-mini.so", section))
        )

    def test_loose_files_under_any_name(self):
        put(self.other.path, self.root / "libwork.so")
        put(self.stripped, self.root / "a/deep/code.bin")
        put(self.debug, self.root / "z/names")
        os.mkfifo(self.root / "fifo")
        (self.root / "loop").symlink_to(".")
        self.assert_named(self.data, "--debug-dir", self.root)
        binary = doctor(self.data, "--debug-dir", self.root)["binaries"][0]
        self.assertEqual(
            (binary["file"], binary["debug_file"]), (f"{self.root}/a/deep/code.bin", f"{self.root}/z/names")
        )

    def test_a_debug_file_alone_gives_names_for_every_layout(self):
        need("ld.lld", "eu-strip", "objcopy")
        layouts = [[], ["-Wl,-z,noseparate-code"], ["-Wl,-z,max-page-size=0x200000"], ["-fuse-ld=lld"]]
        for flags in layouts:
            full = build(self.root / "full.so", "hidden", *flags, family="clang")
            data = record(self.root / "data", full, PATH)
            debug = self.scratch() / "debug"
            for command in (
                ["objcopy", "--only-keep-debug", full.path, debug],
                ["llvm-objcopy", "--only-keep-debug", full.path, debug],
                ["eu-strip", "-f", debug, "-o", self.root / "stripped", full.path],
            ):
                with self.subTest(flags=flags, tool=command[0]):
                    run(*command)
                    self.assert_named(data, "--debug-dir", debug.parent)

    def test_a_package_is_no_debug_folder(self):
        package = self.root / "app-dbgsym.deb"
        package.write_text("!<arch>\n")
        done = unspool("folded", self.data, "--debug-dir", package)
        self.assertIn(f"not using --debug-dir {package}: it is no ELF file", done.stderr)

    def test_debuginfod(self):
        need("debuginfod")
        put(self.stripped, self.root / "served/code")
        put(self.debug, self.root / "served/debug")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        command = ["debuginfod", "-F", "-p", str(port), "-d", self.root / "index", self.root / "served"]
        loopback = self.root / "loopback.so"
        run("cc", "-shared", "-fPIC", harness.ROOT / "tests/locate/programs/loopback.c", "-o", loopback)
        alone = {**os.environ, "LD_PRELOAD": str(loopback), "DEBUGINFOD_URLS": ""}
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=alone)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        url = f"http://127.0.0.1:{port}"
        for kind in "executable", "debuginfo":
            self.wait_for(f"{url}/buildid/{self.full.build_id}/{kind}")
        with socket.socket() as elsewhere:
            self.assertNotEqual(elsewhere.connect_ex(("127.0.0.2", port)), 0, "it listens on one address")
        cache = str(self.root / "cache")
        environment = {**os.environ, "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": cache, "no_proxy": "*"}
        self.assert_named(self.data, env=environment)
        self.assertEqual(doctor(self.data, env=environment)["binaries"][0]["state"], "verified")

    def wait_for(self, url):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(600):
            try:
                return opener.open(url).close()
            except OSError:
                time.sleep(0.05)
        self.fail(f"{url} was never served")


class RunningSystem(Case):
    SPIN = """
        #include <time.h>
        #include <unistd.h>
        static void __attribute__((noinline)) hidden(void) { char byte; write(1, "", 1); read(0, &byte, 1); }
        int main(int count, char **words)
        {
            struct timespec now;
            if (count == 1)
                hidden();
            for (long i = 0; count > 1 && i < 3000000; i++)
                clock_gettime(CLOCK_MONOTONIC, &now);
        }
    """

    def program(self, *flags):
        run("gcc", "-w", "-Wl,--build-id", *flags, "-xc", "-", "-o", self.root / "app", input=self.SPIN)
        return Elf(self.root / "app")

    def sample_running(self, app, path, *command):
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.addCleanup(process.communicate)
        if not process.stdout.read(1):
            self.skipTest(f"{command[0]} cannot run here")
        data = Recording(arch=os.uname().machine)
        app.map(data, path, pid=process.pid, build_id=app.build_id)
        data.sample(process.pid, BASE + app.symbols["hidden"])
        return data.write(self.root / "data")

    def test_a_running_container(self):
        need("unshare")
        app = self.program("-static")
        data = self.sample_running(app, "/app", "unshare", "--map-root-user", f"--root={self.root}", "/app")
        self.assert_named(data)
        self.assertRegex(doctor(data)["binaries"][0]["file"], r"^/proc/\d+/root/app$")

    def test_a_running_program_that_was_deleted(self):
        app = self.program()
        data = self.sample_running(app, f"{app.path} (deleted)", app.path)
        app.path.unlink()
        self.assert_named(data)

    def test_real_perf_and_its_archive(self):
        need_perf()
        app = self.program()
        environment = {**os.environ, "HOME": str(self.root)}
        run(
            "perf",
            "record",
            "-e",
            "cpu-clock:u",
            "--call-graph",
            "dwarf,1024",
            "-o",
            "perf.data",
            app.path,
            "spin",
            cwd=self.root,
            env=environment,
        )
        states = {binary["path"]: binary["state"] for binary in doctor(self.root / "perf.data")["binaries"]}
        self.assertEqual(states["[vdso]"], "verified")
        if run("perf", "archive", cwd=self.root, env=environment, check=False).returncode:
            self.skipTest("this perf has no archive command")
        app.path.unlink()
        folded = unspool("folded", self.root / "perf.data", "--debug-dir", self.root / "perf.data.tar.bz2")
        self.assertIn(";main;", folded.stdout)


if __name__ == "__main__":
    harness.main()
