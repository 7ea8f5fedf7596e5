"""Archives give the same output with nothing else at hand, and are safe to open."""
import bz2
import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from support import harness
from support.harness import UNSPOOL, compiler, need, need_perf, run, unspool
from support.maze import Maze
from support.perfdata import KERNEL, USER, Recording
from support.processes import unread_bytes, wait_until
from support.scene import BASE, PID, Elf, build, doctor, leaves, objcopy, put, record

COMMANDS = [["folded", "--lines"], ["script"], ["report"], ["buildids"], ["doctor"], ["doctor", "--json"]]
TEXT = 0xFFFFFFFF81000000
INLINED = """
static inline __attribute__((always_inline)) void inlined(void) { asm volatile("sampled: nop"); }
void outer(void) { asm volatile("nop"); inlined(); asm volatile("nop"); }
"""


def make_scene(folder):
    """A recording that needs one of each kind of file, and the options that resolve it."""
    root, debug = folder / "root", folder / "debug"
    data = Recording()
    data.comm(PID, "app")
    data.kernel(TEXT, 0x200)
    data.sample(PID, chain=[KERNEL, TEXT + 0x104])
    put_text(
        folder / "kallsyms", f"{TEXT:x} T _text\n{TEXT + 0x100:x} T schedule\n{TEXT + 0x200:x} T _etext\n"
    )
    data.mmap(PID, 0x1000, 0x1000, "//anon")
    data.sample(PID, 0x1010)
    put_text(root / f"tmp/perf-{PID}.map", "1000 20 generated\n")
    for index, name in enumerate(["stripped", "unverified", "rebuilt", "missing"]):
        elf, base = build(folder / "build" / name, name, "-Wl,-z,noseparate-code"), BASE + index * 2**20
        elf.map(data, f"/lib/{name} 100%.so", base, build_id=None if name == "unverified" else elf.build_id)
        data.sample(PID, chain=[USER, base + elf.symbols[name]])
    objcopy(folder / "build/stripped", root / "lib/stripped 100%.so", "--strip-all")
    objcopy(folder / "build/stripped", debug / "names", "--only-keep-debug")
    put(folder / "build/unverified", root / "lib/unverified 100%.so")
    put(folder / "build/missing", root / "lib/rebuilt 100%.so")
    return (
        data.write(folder / "perf.data"),
        "--sysroot",
        root,
        "--debug-dir",
        debug,
        "--kallsyms",
        folder / "kallsyms",
    )


def put_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def tar_bytes(*members):
    """Each member is (name, content) or (name, type, link)."""
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as tar:
        for name, *rest in members:
            info = tarfile.TarInfo(name)
            info.size = len(rest[0]) if len(rest) == 1 else 0
            info.type, info.linkname = rest if len(rest) == 2 else (tarfile.REGTYPE, "")
            tar.addfile(info, io.BytesIO(rest[0]))
    return output.getvalue()


class Archives(harness.TestCase):
    NAMES = ["generated", "schedule_[k]", "stripped", "unverified"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.temporary = cls.folder / "temporary"
        cls.temporary.mkdir()
        os.environ["TMPDIR"] = str(cls.temporary)
        cls.scene = make_scene(cls.folder / "scene")
        cls.archive = cls.folder / "scene.tar.zst"
        unspool("archive", "-o", cls.archive, *cls.scene)

    def tearDown(self):
        self.assertEqual(list(self.temporary.iterdir()), [])

    def assert_named(self, *arguments, **options):
        self.assertEqual([name for name in leaves(*arguments, **options) if name[0] != "["], self.NAMES)

    def assert_same_without_files(self, folder, *arguments, commands=COMMANDS):
        """Returns the first command's output."""
        archive = self.scratch() / "archive.tar.zst"
        unspool("archive", "-o", archive, *arguments)
        expected = [
            unspool(*command, *arguments).stdout.replace(str(arguments[0]), "INPUT") for command in commands
        ]
        shutil.rmtree(folder)
        for command, output in zip(commands, expected):
            found = unspool(*command, "-i", archive).stdout.replace(str(archive), "INPUT")
            self.assertEqual(found, output, command)
        return expected[0]

    def refusal(self, content):
        path = self.scratch() / "bad.tar"
        path.write_bytes(content)
        done = unspool("folded", path, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn(str(path), done.stderr)
        return done.stderr

    def test_a_leading_frame_of_sizes_as_pzstd_writes_it(self):
        path = self.scratch() / "parallel.tar.zst"
        path.write_bytes(bytes.fromhex("502a4d18 04000000 00000000") + self.archive.read_bytes())
        self.assert_named(path)

    def test_every_command_gives_the_same(self):
        self.assert_named(self.archive)
        folder = self.scratch()
        self.assert_same_without_files(folder, *make_scene(folder))

    def test_version_1_keeps_opening(self):
        archive = Path(__file__).with_name("version-1.tar.zst")
        self.assert_named(archive)
        states = sorted(binary["state"] for binary in doctor(archive)["binaries"])
        self.assertEqual(
            states, ["mismatch", "missing", "names-only", "names-only", "unverified", "verified"]
        )

    def test_the_host_is_not_consulted_but_given_places_are(self):
        folder = self.scratch()
        elf = build(folder / "elsewhere.so")
        unspool("archive", "-o", folder / "archive", record(folder / "data", elf, folder / "lib.so"))
        put(elf.path, folder / "lib.so")
        self.assertEqual(leaves(folder / "data"), ["hidden"])
        self.assertNotEqual(leaves(folder / "archive"), ["hidden"])
        self.assertEqual(leaves(folder / "archive", "--debug-dir", folder), ["hidden"])

    def test_pipes(self):
        packed = unspool(
            "archive", "-o", "-", "-i", "-", *self.scene[1:], input=self.scene[0].read_bytes(), text=False
        )
        self.assertEqual(packed.stdout, self.archive.read_bytes())
        folded = unspool("folded", "-i", "-", input=packed.stdout, text=False)
        self.assertEqual(folded.stdout.decode(), unspool("folded", self.archive).stdout)

    def test_a_slow_pipe_in_a_format_that_yields_nothing_at_first(self):
        need("zstd")
        packed = bz2.compress(run("zstd", "-dc", self.archive, text=False).stdout)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([UNSPOOL, "folded", "-i", "-"], stderr=subprocess.DEVNULL, **pipes) as process:
            for piece in packed[:1], packed[1:600]:
                process.stdin.write(piece)
                wait_until(lambda: not unread_bytes(process.stdin))
            folded, _ = process.communicate(packed[600:])
        self.assertEqual(folded.decode(), unspool("folded", self.archive).stdout)

    def test_tar_unpacks_it_and_may_pack_it_again(self):
        need("tar", "zstd")
        folder = self.scratch()
        run("tar", "--zstd", "-xf", self.archive, "-C", folder)
        self.assertEqual((folder / "perf.data").read_bytes(), self.scene[0].read_bytes())
        self.assert_named(folder)
        run("tar", "--format=pax", "-czf", self.folder / "again.tgz", "-C", folder, ".")
        unspool("archive", "-o", self.folder / "again.tar.zst", self.folder / "again.tgz")
        self.assertEqual((self.folder / "again.tar.zst").read_bytes(), self.archive.read_bytes())

    def test_split_dwarf_and_dwz(self):
        need("dwz")
        for kind in "split", "dwz":
            folder = self.scratch()
            put_text(folder / "work.c", INLINED + "void other(void) {}")
            flags = "-O1", "-g", "-fPIC", *(["-gsplit-dwarf"] if kind == "split" else [])
            run(*compiler("x86-64"), *flags, "-c", "work.c", cwd=folder)
            for name in "a.so", "b.so":
                run(*compiler("x86-64"), "-shared", "-Wl,--build-id", "work.o", "-o", name, cwd=folder)
            if kind == "dwz":
                run("dwz", "-m", folder / "common", "a.so", "b.so", cwd=folder)
            data = record(folder / "data", Elf(folder / "a.so"), folder / "a.so", "sampled")
            self.assertRegex(
                self.assert_same_without_files(folder, data, commands=COMMANDS[:1]), "outer.*;inlined"
            )

    def test_a_real_directory_recording(self):
        need_perf()
        folder = self.scratch()
        program = Maze(4).build(folder, ["gcc", "-O2", "-g"])
        options = "-N", "--threads", "-e", "cpu-clock:u", "--call-graph", "dwarf", "-o", folder / "data"
        if run("perf", "record", *options, program, 30000, 1, check=False).returncode:
            self.skipTest("this perf cannot record into a directory")
        self.assertIn(";main", self.assert_same_without_files(folder, folder / "data", commands=COMMANDS[:2]))

    def test_a_directory_recording_given_by_its_header_file(self):
        folder, data = self.scratch(), Recording()
        data.features[24] = data.words([1])
        data.comm(PID, "app")
        data.write(folder / "data")
        data.records = []
        data.sample(PID, 0x1010)
        (folder / "data.0").write_bytes(b"".join(data.records))
        (folder / "data.0.old").write_bytes(b"")
        unspool("archive", "-o", folder / "packed", folder / "data")
        members = run("tar", "-tf", folder / "packed").stdout.split()
        self.assertEqual([name for name in members if "data" in name], ["perf.data/data", "perf.data/data.0"])
        self.assertIn("app;", self.assert_same_without_files(folder, folder / "data", commands=COMMANDS[:1]))

    def test_no_member_lands_outside(self):
        outside = self.scratch()
        for name in "../../escaped", f"{outside}/escaped", "a/" * 70 + "deep":
            self.assertIn("is refused", self.refusal(tar_bytes((name, b"x"))))
        self.assertIn("is refused", self.refusal(tar_bytes(("link", tarfile.LNKTYPE, str(self.archive)))))
        self.refusal(tar_bytes(("link", tarfile.SYMTYPE, str(outside)), ("link/escaped", b"x")))
        self.assertEqual(list(outside.iterdir()), [])

    def test_a_manifest_reaches_no_file_outside(self):
        folder = self.scratch()
        elf = build(folder / "lib.so")
        data = record(folder / "data", elf, "/lib.so").read_bytes()
        for member, expected in (
            ("lib.so", True),
            (elf.path, False),
            (f"../../../../../../..{elf.path}", False),
        ):
            manifest = f"code /lib.so {elf.build_id} - -\n  taken /lib.so - {member}\n".encode()
            members = ("unspool-archive", b"1\n"), ("perf.data", data), ("manifest", manifest)
            (folder / "archive").write_bytes(tar_bytes(*members, ("lib.so", elf.path.read_bytes())))
            self.assertEqual(leaves(folder / "archive") == ["hidden"], expected)

    def test_refusals(self):
        self.assertIn("format version 2", self.refusal(tar_bytes(("unspool-archive", b"2\n"))))
        self.assertIn("no recording", self.refusal(tar_bytes(("unspool-archive", b"1\n"))))
        huge = tarfile.TarInfo("huge")
        huge.size = 2**50
        self.assertIn("holds more than", self.refusal(huge.tobuf(tarfile.GNU_FORMAT)))
        whole = self.archive.read_bytes()
        for damaged in whole[: len(whole) // 2], whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1]):
            self.assertIn("damaged or cut short", self.refusal(damaged))

    def test_a_failure_keeps_the_old_archive(self):
        kept = put(self.archive, self.scratch() / "kept")
        self.assertEqual(unspool("archive", "-o", kept, __file__, check=False).returncode, 1)
        self.assertEqual(kept.read_bytes(), self.archive.read_bytes())
        self.assertEqual(unspool("archive", self.scene[0], check=False).returncode, 2)

    def test_nothing_is_left_after_sigkill(self):
        with subprocess.Popen([UNSPOOL, "folded", "-i", "-"], stdin=subprocess.PIPE) as process:
            process.stdin.write(self.archive.read_bytes()[:-10])
            process.stdin.flush()
            wait_until(lambda: list(self.temporary.glob("*/*/unspool-archive")))
            process.kill()
        wait_until(lambda: not list(self.temporary.iterdir()))


if __name__ == "__main__":
    harness.main()
