"""libunspool's header and its two libraries keep to the list of the interface, and to a library's manners."""
import re

from library.interface import HEADER, ROOT, functions, interface_of, listed
from support.harness import BUILD, TestCase, main, need, run

NEVER = re.compile(
    r"(__)?(v?[fd]?printf|f?puts|f?putc|putchar|fwrite|perror|v?(err|warn)x?|error|v?syslog|stdout|stderr"
    r"|_?exit|_Exit|abort|atexit|v?fork|clone|system|popen|posix_spawnp?|exec\w+"
    r"|sigaction|signal|sigprocmask|raise|kill|chdir|umask|setenv|setlocale|setrlimit)(64)?(_chk)?"
)
# What these acquire would leak when memory runs out. Use another, or add it to src/ledger/calls.txt.
UNLISTED = re.compile(
    r"(__)?(strn?dup|v?asprintf|getline|getdelim|scandir|glob|f(d|mem|re)?open|open_memstream"
    r"|fdopendir|openat|creat"
    r"|dup[23]?|pipe2?|memfd_create|mkstemp|tmpfile|socket|mremap|reallocarray|aligned_alloc|posix_memalign"
    r"|fts(64)?_open|regcomp|tsearch|canonicalize_file_name)(64)?(_chk)?"
)


def symbols(*arguments):
    return sorted(run("nm", "--format=just-symbols", *arguments).stdout.split())


class Interface(TestCase):
    def test_the_header_is_as_listed(self):
        need("clang")
        declared = set(interface_of(HEADER.read_text()))
        self.assertEqual(set(listed()) - declared, set(), "this breaks programs that were built before")
        self.assertEqual(declared - set(listed()), set(), "add these to src/library/interface.txt")

    def test_a_break_would_be_noticed(self):
        need("clang")
        for old, new in (
            ("uint64_t start, end;", "uint64_t end, start;"),
            ("UNSPOOL_DONE = 1", "UNSPOOL_DONE = 2"),
            ("int32_t pid,\n", "int64_t pid,\n"),
            ("uint32_t reserved;", "uint32_t reserved, more;"),
        ):
            self.assertTrue(set(listed()) - set(interface_of(HEADER.read_text().replace(old, new))), new)

    def test_the_header_is_c99_and_cxx(self):
        need("g++")
        source = self.folder / "user.c"
        source.write_text(
            "#include <unspool/unspool.h>\n" * 2 + "int main(void) { unspool_destroy(0); return 0; }\n"
        )
        strict = ["-Wall", "-Wextra", "-pedantic-errors", "-Werror", f"-I{ROOT}/include"]
        for command in ["gcc", "-std=c99"], ["g++", "-std=c++98"], ["g++", "-std=c++20"]:
            run(*command, *strict, "-c", source, "-o", self.folder / "user.o")
            self.assertIn("unspool_destroy", symbols("--undefined-only", self.folder / "user.o"))

    def test_the_shared_library_exports_only_the_interface(self):
        exported = symbols("--dynamic", "--defined-only", BUILD / "libunspool.so")
        self.assertEqual(exported, ["UNSPOOL_1.0", *(f"{name}@@UNSPOOL_1.0" for name in functions())])
        self.assertIn("[libunspool.so.1]", run("readelf", "--dynamic", BUILD / "libunspool.so").stdout)

    def test_the_static_library_leaks_no_other_name(self):
        self.assertEqual(symbols("--extern-only", "--defined-only", BUILD / "libunspool.a"), functions())

    def test_it_calls_nothing_that_prints_exits_forks_or_signals(self):
        needed = symbols("--undefined-only", BUILD / "libunspool.a")
        self.assertIn("free", needed)
        self.assertEqual(list(filter(NEVER.fullmatch, needed)), [])
        self.assertEqual(list(filter(UNLISTED.fullmatch, needed)), [])

    def test_the_manual_page_has_each_function_and_constant(self):
        need("groff")
        page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", ROOT / "src/library/libunspool.3")
        names = set(re.findall(r"\b(?:unspool|UNSPOOL)_\w+", "\n".join(listed())))
        missing = {name for name in names if name not in page.stdout and not name.endswith("_flags")}
        self.assertEqual((missing, page.stderr), (set(), ""))


if __name__ == "__main__":
    main()
