"""Where binaries and debug files are found, and which are refused."""
import os
import socket
import subprocess
import time
import urllib.request

from support import harness
from support.harness import need, need_perf, run, unspool
from support.perfdata import USER, Recording
from support.scene import BASE, PID, SOURCE, Elf, build, doctor, leaves, objcopy, put, record

PATH = "/opt/unspool-test/lib/libwork.so"
PADDED = SOURCE + 'asm(".text; .fill 20000");'


class Case(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.full = build(cls.folder / "full.so")
        cls.other = build(cls.folder / "other.so", "impostor")
        cls.stripped = objcopy(cls.full.path, cls.folder / "stripped.so", "--strip-all")
        cls.debug = objcopy(cls.full.path, cls.folder / "work.debug", "--only-keep-debug")
        cls.data = record(cls.folder / "perf.data", cls.full, PATH)
        cls.entry = f".build-id/{cls.full.build_id[:2]}/{cls.full.build_id[2:]}"

    def setUp(self):
        self.root = self.scratch()

    def sysroot(self, file, path=PATH):
        put(file, f"{self.root}{path}")
        return "--sysroot", self.root

    def assert_named(self, *arguments, **options):
        self.assertEqual(leaves(*arguments, **options), ["hidden"])

    def assert_unnamed(self, *arguments, **options):
        self.assertRegex("".join(leaves(*arguments, **options)), r"^\[.*\+0x\w+\]$")

    def state(self, *arguments):
        binary = doctor(*arguments)["binaries"][0]
        return binary["state"], {
            attempt["result"] for attempt in binary["looked"] if attempt["for"] == "code"
        }

    def perf_cache(self, folder):
        put(self.full.path, f"{folder}{PATH}/{self.full.build_id}/elf")
        (folder / self.entry).parent.mkdir(parents=True)
        (folder / self.entry).symlink_to(f"../..{PATH}/{self.full.build_id}")
        return folder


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


class Trust(Case):
    def test_a_mismatch_is_refused_with_both_ids(self):
        done = unspool("folded", self.data, *self.sysroot(self.other.path))
        self.assertNotIn("impostor", done.stdout)
        self.assertRegex(done.stderr, f"{self.other.build_id}.*{self.full.build_id}")

    def test_the_right_build_elsewhere_wins_over_a_mismatch(self):
        done = unspool("folded", self.data, *self.sysroot(self.other.path), "--debug-dir", self.full.path)
        self.assertIn("hidden", done.stdout)
        self.assertNotIn("warning", done.stderr)

    def test_with_a_sysroot_host_files_need_a_build_id(self):
        path = self.full.path
        self.assert_named(record(self.root / "a", self.full, path), "--sysroot", self.root)
        without = record(self.root / "b", self.full, path, build_id=None, inode=path.stat().st_ino)
        self.assert_unnamed(without, "--sysroot", self.root)
        self.assertEqual(self.state(without), ("unverified", {"taken"}))

    def test_without_an_id_the_inode_and_the_time_count_on_the_host(self):
        path = put(self.full.path, self.root / "lib.so")
        inode = path.stat().st_ino
        other_inode = record(self.root / "a", self.full, path, build_id=None, inode=inode + 1)
        self.assertEqual(self.state(other_inode), ("mismatch", {"other-inode"}))
        self.assert_named(other_inode, "--sysroot", "/")
        data = record(self.root / "b", self.full, path, build_id=None, inode=inode)
        os.utime(path, (0, data.stat().st_mtime + 1))
        self.assertEqual(self.state(data), ("mismatch", {"newer"}))

    def test_a_debug_folder_does_not_vouch_for_a_program_that_was_rebuilt_in_it(self):
        path, host = put(self.other.path, self.root / "lib.so"), os.uname()
        if host.machine != "x86_64":
            self.skipTest("the libraries are built for x86-64")
        data = Recording(hostname=host.nodename, release=host.release)
        self.full.map(data, path, inode=path.stat().st_ino + 1)
        data.sample(PID, BASE + self.full.symbols["hidden"])
        arguments = data.write(self.root / "data"), "--debug-dir", self.root
        self.assert_unnamed(*arguments)
        put(self.full.path, self.root / "saved/lib.so")
        self.assert_named(*arguments)

    def test_without_an_id_the_size_and_the_machine_count_in_a_sysroot(self):
        data = record(self.root / "data", self.full, PATH, build_id=None, inode=5)
        self.assertEqual(self.state(data, *self.sysroot(self.full.path)), ("unverified", {"taken"}))
        larger = build(self.root / "larger.so", source=PADDED)
        self.assertEqual(self.state(data, *self.sysroot(larger.path)), ("mismatch", {"other-size"}))
        foreign = build(self.root / "foreign.so", arch="arm64")
        self.assertEqual(self.state(data, *self.sysroot(foreign.path)), ("missing", {"other-machine"}))

    def test_the_table_of_build_ids_counts_as_the_mapping_does(self):
        for pipe in False, True:
            data = Recording()
            data.build_id(PATH, self.full.build_id)
            self.full.map(data, PATH)
            data.sample(PID, BASE + self.full.symbols["hidden"])
            self.assert_unnamed(data.write(self.root / "data", pipe), *self.sysroot(self.other.path))

    def test_builds_that_share_a_path_are_told_apart_by_size_or_not_at_all(self):
        larger = build(self.root / "larger.so", "large", source=PADDED)
        put(self.full.path, self.root / "full.so")
        put(self.other.path, self.root / "other.so")
        for rival, expected in (larger, "unverified"), (self.other, "missing"):
            data = Recording()
            data.build_id(PATH, rival.build_id)
            data.build_id(PATH, self.full.build_id)
            self.full.map(data, PATH, inode=5)
            data.sample(PID, BASE + self.full.symbols["hidden"])
            binary = doctor(data.write(self.root / "data"), "--debug-dir", self.root)["binaries"][0]
            self.assertEqual(binary["state"], expected)
            self.assertIn(binary["found_build_id"], [self.full.build_id, None])

    def test_builds_that_share_a_name_rule_each_other_out(self):
        data = record(self.root / "data", self.full, PATH, build_id=None, inode=5)
        put(self.stripped, self.root / "install/libwork.so")
        right = put(self.full.path, self.root / "release/libwork.so")
        self.assert_named(data, "--debug-dir", self.root)
        put(self.other.path, self.root / "debug/libwork.so")
        self.assert_unnamed(data, "--debug-dir", self.root)
        self.assertIn("several builds", unspool("folded", data, "--debug-dir", self.root).stderr)
        self.assert_named(data, "--debug-dir", right)

    def test_a_copy_that_was_cut_short_is_noticed(self):
        options = self.sysroot(self.full.path)
        self.assertNotIn("warning", unspool("folded", self.data, *options).stderr)
        os.truncate(f"{self.root}{PATH}", self.full.path.stat().st_size - 1)
        self.assertIn(f"{PATH} is cut short", unspool("folded", self.data, *options).stderr)

    def test_a_mapping_without_an_id_borrows_that_of_its_path(self):
        data = Recording()
        self.full.map(data, PATH, pid=PID + 1, build_id=self.full.build_id)
        self.full.map(data, PATH, inode=5)
        data.sample(PID, BASE + self.full.symbols["hidden"])
        data = data.write(self.root / "data")
        self.assert_unnamed(data, *self.sysroot(self.other.path))
        done = unspool("folded", data, "--debug-dir", self.full.path)
        self.assertIn("hidden", done.stdout)
        self.assertIn("unverified", done.stderr)

    def test_no_path_leaves_the_sysroot(self):
        inner = self.root / "inner"
        inner.mkdir()
        put(self.full.path, self.root / "outside.so")
        (inner / "absolute.so").symlink_to(self.root / "outside.so")
        (inner / "relative.so").symlink_to("../outside.so")
        for path in "/../outside.so", "/absolute.so", "/relative.so":
            self.assert_unnamed(
                record(self.root / "data", self.full, path, build_id=None), "--sysroot", inner
            )

    def test_odd_files_never_block(self):
        os.mkfifo(self.root / "fifo")
        (self.root / "text").write_text("no ELF file")
        (self.root / "empty").touch()
        for name, result in (
            ("fifo", "unreadable"),
            ("text", "wrong-format"),
            ("empty", "wrong-format"),
            ("", "unreadable"),
        ):
            self.assertIn(result, self.state(record(self.root / "data", self.full, self.root / name))[1])

    def test_a_32_bit_vdso_does_not_take_the_64_bit_one(self):
        vdso = build(self.root / "vdso", arch="arm64")
        put(vdso.path, self.root / f".build-id/{vdso.build_id[:2]}/{vdso.build_id[2:]}/vdso")
        for base, check in (2**40, self.assert_named), (BASE, self.assert_unnamed):
            data = Recording(arch="aarch64")
            data.build_id("[vdso]", vdso.build_id)
            vdso.map(data, "[vdso]", base)
            data.sample(PID, chain=[USER, base + vdso.symbols["hidden"]])
            check(data.write(self.root / "data"), "--buildid-dir", self.root)

    def test_without_an_id_a_cache_s_only_vdso_is_taken(self):
        vdso, data = build(self.root / "built", "hidden", "-Wl,-z,noseparate-code"), Recording()
        vdso.map(data, "[vdso]", 2**40)
        data.sample(PID, chain=[USER, 2**40 + vdso.symbols["hidden"]])
        for entry, check in ("one", self.assert_named), ("rival", self.assert_unnamed):
            put(vdso.path, self.root / f"[vdso]/{entry}/vdso")
            check(data.write(self.root / "data"), "--buildid-dir", self.root)

    def test_places_that_do_not_exist(self):
        for option in "--sysroot", "--debug-dir", "--buildid-dir", "--kallsyms", "--vmlinux":
            done = unspool("folded", self.data, option, self.root / "none", check=False)
            self.assertEqual(done.returncode, 1)
            self.assertIn(f"{option} {self.root}/none: No such file", done.stderr)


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
