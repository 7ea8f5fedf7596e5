"""Which of the files that are found are refused."""
import os

from locate.finding_case import PATH, Case
from support import harness
from support.harness import unspool
from support.perfdata import USER, Recording
from support.scene import BASE, PID, SOURCE, build, doctor, put, record

PADDED = SOURCE + 'asm(".text; .fill 20000");'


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
        for rival, *expected in (larger, "unverified", self.full.build_id), (self.other, "missing", None):
            data = Recording()
            data.build_id(PATH, rival.build_id)
            data.build_id(PATH, self.full.build_id)
            self.full.map(data, PATH, inode=5)
            data.sample(PID, BASE + self.full.symbols["hidden"])
            binary = doctor(data.write(self.root / "data"), "--debug-dir", self.root)["binaries"][0]
            self.assertEqual([binary["state"], binary["found_build_id"]], expected)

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


if __name__ == "__main__":
    harness.main()
