"""Names in the kernel and its modules."""
import lzma
import os
from pathlib import Path

from support import harness
from support.harness import compiler, need_perf, run, unspool
from support.perfdata import EMBEDDED, KERNEL, Recording
from support.scene import PID, Elf, leaves, objcopy, put

LINKED, LOADED, SIZE = 0xFFFFFFFF81000000, 0xFFFFFFFF9AE00000, 0x1230
MODULE = 0xFFFFFFFFC0500000
BUILD_ID = "5a" * 20
KALLSYMS = """\
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _text
ffffffff81000000 T startup
ffffffff81000100 t __local_alias
ffffffff81000100 T schedule
ffffffff81000200 d table
ffffffff81001000 W idle
ffffffff81001230 T _etext
ffffffffc0001080 t pcm_write\t[snd_pcm]
ffffffffc0001010 t pcm_open\t[snd_pcm]
ffffffffc0003000 t other\t[other]
"""
SAMPLED = {
    "startup": LOADED + 4,
    "schedule": LOADED + 0x1FF,
    "idle": LOADED + 0x1000,
    "pcm_write": MODULE + 0x84,
}
NAMES = sorted(f"{name}_[k]" for name in SAMPLED)


class KernelNames(harness.TestCase):
    def setUp(self):
        self.root = self.scratch()

    def record(
        self, addresses=SAMPLED.values(), build_id=BUILD_ID, size=SIZE, module="/lib/snd-pcm.ko.xz", **options
    ):
        data = Recording(**options)
        data.kernel(LOADED, size, build_id=build_id)
        data.mmap(-1, MODULE, 0x2000, module)
        for address in addresses:
            data.sample(PID, chain=[KERNEL, address])
        return data.write(self.root / "perf.data")

    def write(self, name, text=KALLSYMS, encoding="utf-8"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    def test_kallsyms_of_another_boot_is_rebased(self):
        for module in "[snd_pcm]", "/lib/snd-pcm.ko.xz":
            self.assertEqual(leaves(self.record(module=module), "--kallsyms", self.write("kallsyms")), NAMES)

    def test_data_and_the_end_of_the_code_have_no_names(self):
        data = self.record([LOADED + 0x204, LOADED + 0x1234, MODULE + 4])
        names = leaves(data, "--kallsyms", self.write("kallsyms"))
        self.assertEqual([name[0] for name in names], ["["] * 3)

    def test_bpf_programs_come_and_go(self):
        def sample():
            data.sample(PID, chain=[KERNEL, start + 0x90, LOADED + 0x104])

        start = MODULE + 0x4000
        data = Recording()
        data.kernel(LOADED, SIZE, build_id=BUILD_ID)
        data.ksymbol(start, 0x100, "bpf_prog_1_first", time=0)
        sample()
        data.ksymbol(start, 0x100, "bpf_prog_1_first", unregister=True)
        sample()
        data.ksymbol(start + 0x80, 0x100, "bpf_prog_2_second")
        sample()
        data.ksymbol(start + 0x80, 0x20, "bpf_prog_3_third")
        data.ksymbol(start + 0x80, 0x100, "bpf_prog_2_second", unregister=True)
        sample()
        path = data.write(self.root / "perf.data")
        later = KALLSYMS.replace("ffffffff8100", "ffffffff9ae0") + f"{start:x} t bpf_prog_4_later\t[bpf]\n"
        given = "--kallsyms", self.write("kallsyms", later)
        unspool("archive", path, *given, "-o", self.root / "archive")
        unspool("inject", path, "-o", self.root / "injected")
        for arguments in (path, *given), (self.root / "archive",), (self.root / "injected", *given):
            words = unspool("script", "-F", "ip,sym,symoff", *arguments).stdout.split()
            self.assertEqual(
                words[1::4],
                ["bpf_prog_1_first+0x90", "[unknown]", "bpf_prog_2_second+0x10", "bpf_prog_3_third+0x10"],
            )
            self.assertEqual(words[3::4], ["schedule+0x4"] * 4)
        self.assertNotIn("bpf", unspool("buildids", path).stdout)

    def test_entries_that_follow_no_call(self):
        names = "_text", "__idmap_text_end", "ret_fast_syscall", "dies", "next", "__pfx_padded", "padded"
        names += "__irq_svc", "el1h_64_irq", "asm_sysvec_call_function", "handler"
        at = {name: LOADED + 0x10 * i for i, name in enumerate(names)}
        text = "".join(f"{address:x} T {name}\n" for name, address in {**at, "_etext": LOADED + SIZE}.items())
        chains = {
            "ret_fast_syscall;handler": [at["ret_fast_syscall"]],
            "dies;handler": [at["next"]],
            "padded;handler": [at["padded"]],
            "[kernel+0x13];handler": [at["__idmap_text_end"] + 4],
            **{f"next;{entry};handler": [at[entry] + 4, at["next"]] for entry in names[-4:-1]},
        }
        data = Recording()
        data.kernel(LOADED, SIZE, build_id=BUILD_ID)
        for chain in chains.values():
            data.sample(PID, chain=[KERNEL, at["handler"], *chain])
        arguments = data.write(self.root / "perf.data"), "--kallsyms", self.write("kallsyms", text)
        stacks = harness.parse_folded(unspool("folded", *arguments).stdout.replace("_[k]", ""))
        self.assertEqual({";".join(stack[1:]) for stack in stacks}, set(chains))
        script = unspool("script", *arguments).stdout
        self.assertEqual((script.count(" next+0x0 "), script.count(" dies+0x10 ")), (3, 1))

    def test_however_the_text_was_saved(self):
        lines = KALLSYMS.splitlines()
        for text, encoding in (
            ("\r\n\r\n".join(lines), "utf-8-sig"),
            ("\r\n".join(lines), "utf-16"),
            ("\r".join(lines), "utf-8"),
            ("# cat /proc/kallsyms\n" + "".join(f"  {line} \n" for line in reversed(lines)) + "# ", "utf-8"),
        ):
            self.assertEqual(
                leaves(self.record(), "--kallsyms", self.write("kallsyms", text, encoding)), NAMES
            )

    def test_a_pipe_or_a_compressed_file(self):
        data = self.record()
        self.assertEqual(leaves(data, "--kallsyms", "/dev/stdin", input=KALLSYMS), NAMES)
        (self.root / "kallsyms.xz").write_bytes(lzma.compress(KALLSYMS.encode()))
        self.assertEqual(leaves(data, "--kallsyms", self.root / "kallsyms.xz"), NAMES)
        os.mkfifo(self.root / "unwritten")
        self.assertIn("not using", unspool("folded", data, "--kallsyms", self.root / "unwritten").stderr)

    def test_a_boot_image_is_no_vmlinux(self):
        done = unspool("folded", self.record(), "--vmlinux", self.write("zImage", "MZ"), check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("zImage: not an ELF file", done.stderr)

    def test_places(self):
        for option, name in (
            ("--sysroot", "proc/kallsyms"),
            ("--sysroot", "boot/System.map-6.1.0-test"),
            ("--sysroot", f".debug/[kernel.kallsyms]/{BUILD_ID}/kallsyms"),
            ("--buildid-dir", f"[kernel.kallsyms]/{BUILD_ID}/kallsyms"),
        ):
            self.root = self.scratch()
            self.write(name)
            self.assertEqual(leaves(self.record(), option, self.root), NAMES, name)
            empty = "--sysroot", self.scratch()
            self.assertEqual(leaves(self.record(), *empty, option, self.root, *empty), NAMES, name)

    def test_kcore_dir(self):
        self.write("recording/kcore_dir/kallsyms")
        put(self.record(), self.root / "recording/data")
        self.assertEqual(leaves(self.root / "recording"), NAMES)
        self.assertEqual(leaves(self.root / "recording/data"), NAMES)

    def test_symbols_that_the_recorder_embedded_piece_by_piece(self):
        data = Recording()
        data.kernel(LOADED, SIZE)
        data.mmap(-1, MODULE, 0x2000, "[snd_pcm]")
        for name, address in reversed(SAMPLED.items()):
            line = f"{address - 3:x} t {name}" + "\t[snd_pcm]" * (address > MODULE) + "\n"
            data.record(EMBEDDED, data.pack("8sHHI128s", b"UNSPOOL", 1, 2, len(line), line.encode()))
            data.sample(PID, chain=[KERNEL, address])
            data.round()
        self.assertEqual(leaves(data.write(self.root / "perf.data")), NAMES)

    def test_useless_files_are_told_apart(self):
        zeroes = "".join("0" * 16 + line[16:] for line in KALLSYMS.splitlines(True))
        stub = "ffffffffffffffff B The real System.map is in the linux-image-<version>-dbg package\n"
        for text, message in (zeroes, "every address is zero"), (stub, "not that kind of file"):
            done = unspool("folded", self.record(), "--kallsyms", self.write("kallsyms", text))
            self.assertIn(message, done.stderr)
            self.assertNotIn("schedule", done.stdout)

    def test_the_list_of_another_build_is_noticed(self):
        kallsyms = self.write("kallsyms")
        self.assertNotIn("warning", unspool("folded", self.record(), "--kallsyms", kallsyms).stderr)
        self.assertIn(
            "another build", unspool("folded", self.record(size=SIZE + 16), "--kallsyms", kallsyms).stderr
        )

    def test_the_list_of_another_build_is_not_taken_from_a_sysroot(self):
        self.write("proc/kallsyms", KALLSYMS.replace("1230", "1240").replace("schedule", "impostor"))
        done = unspool("folded", self.record(), "--sysroot", self.root)
        self.assertRegex(done.stderr, "not using .*proc/kallsyms: .*another build")
        self.assertNotIn("impostor", done.stdout)
        self.write("boot/System.map-6.1.0-test")
        self.assertEqual(leaves(self.record(), "--sysroot", self.root), NAMES)

    def test_a_list_that_was_cut_short_names_nothing_beyond_its_end(self):
        kallsyms = self.write("kallsyms", KALLSYMS[: KALLSYMS.index("edule")])
        done = unspool("script", self.record([LOADED + 4, LOADED + 0x1000]), "--kallsyms", kallsyms, "-Fsym")
        self.assertEqual(done.stdout.split()[1::2], ["startup", "[unknown]"])
        self.assertIn("kallsyms ends before the kernel's code does", done.stderr)

    def test_the_host_names_no_other_kernel(self):
        host = os.uname()
        for options in {"hostname": host.nodename, "release": host.release}, {"build_id": None}:
            data = self.record([LOADED + 0x100], arch=host.machine, **options)
            for place in (), ("--sysroot", "/"), ("--kallsyms", "/proc/kallsyms"):
                self.assertEqual(leaves(data, *place), ["[kernel+0x100]_[k]"], place)

    def vmlinux(self):
        source = """
            asm(".globl _text; _text: .fill 64");
            static inline __attribute__((always_inline)) void pause(void) { asm volatile("inner: nop"); }
            void schedule(void) { asm volatile("nop"); pause(); asm volatile("nop"); }
        """
        flags = "-g -O1 -static -nostdlib -fno-pie -no-pie -mcmodel=kernel -Wl,--build-id,-e,_text".split()
        run(
            *compiler("x86-64"),
            *flags,
            f"-Wl,-Ttext={LINKED:#x}",
            "-xc",
            "-",
            "-o",
            self.root / "vmlinux",
            input=source,
        )
        return Elf(self.root / "vmlinux")

    def test_vmlinux_is_rebased_and_checked(self):
        kernel = self.vmlinux()
        addresses = [kernel.symbols["inner"] - LINKED + LOADED]
        data = self.record(addresses, kernel.build_id)
        for option in "--vmlinux", "--debug-dir":
            self.assertEqual(leaves(data, option, kernel.path, "--no-inline"), ["schedule_[k]"])
        self.assertRegex(unspool("folded", data, "--vmlinux", kernel.path).stdout, r"schedule_\[k\];pause")
        done = unspool("folded", self.record(addresses), "--vmlinux", kernel.path)
        self.assertNotIn("schedule", done.stdout)
        self.assertRegex(done.stderr, f"{kernel.build_id}.*{BUILD_ID}")

    def test_vmlinux_without_a_recorded_id_must_have_the_recorded_size(self):
        kernel = self.vmlinux()
        addresses = [kernel.symbols["schedule"] - LINKED + LOADED]
        size = kernel.symbols["_end"] - LINKED
        self.assertEqual(leaves(self.record(addresses, None, size), "-k", kernel.path), ["schedule_[k]"])
        done = unspool("folded", self.record(addresses, None, size + 16), "-k", kernel.path)
        self.assertNotIn("schedule", done.stdout)
        self.assertRegex(done.stderr, "not using .*vmlinux: .*another size")

    def test_a_stripped_vmlinux_is_warned_of(self):
        kernel = self.vmlinux()
        stripped = objcopy(kernel.path, self.root / "stripped", "--strip-all")
        done = unspool("folded", self.record(build_id=kernel.build_id), "-k", stripped)
        self.assertIn("stripped: it is stripped", done.stderr)

    def test_a_compressed_module(self):
        source = """
            .text; .type first, @function; first: .fill 40; .size first, 40
            .section .init.text, "ax"; .type init, @function; init: .fill 100; .size init, 100
            .section .text.cold, "ax"; .balign 32; .type cold, @function; cold: .fill 8; .size cold, 8
        """
        run(*compiler("x86-64"), "-c", "-xassembler", "-", "-o", self.root / "module", input=source)
        (self.root / "lib").mkdir()
        Path(self.root / "lib/snd-pcm.ko.xz").write_bytes(lzma.compress((self.root / "module").read_bytes()))
        data = self.record([MODULE + 39, MODULE + 64])
        self.assertEqual(leaves(data, "--sysroot", self.root), ["cold_[k]", "first_[k]"])

    def test_the_running_kernel_as_perf_names_it(self):
        need_perf()
        data = self.root / "perf.data"
        work = "dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=200000"
        if run("perf", "record", "-N", "-e", "cpu-clock:k", "-o", data, *work, check=False).returncode:
            self.skipTest("this user may not sample the kernel")
        rows = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
        addresses = {}
        for address, _, name, *_ in rows:
            addresses.setdefault(name, set()).add(int(address, 16))
        theirs = run("perf", "script", "-i", data, "-F", "ip,sym").stdout.split()[1::2]
        ours = unspool("script", "--no-inline", "-i", data, "-F", "ip,sym").stdout.split()[1::2]
        if not any(name in addresses for name in theirs):
            self.skipTest("the kernel hides its addresses")
        self.assertEqual(len(ours), len(theirs))
        for mine, name in zip(ours, theirs):
            self.assertTrue(
                name not in addresses or addresses[name] & addresses.get(mine, set()), (mine, name)
            )


if __name__ == "__main__":
    harness.main()
