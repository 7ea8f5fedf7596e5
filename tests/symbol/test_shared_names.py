"""Functions that share their code, or their name."""
import itertools
import re

from support.harness import TestCase, compiler, main, need, need_perf, run, unspool

FOLDED = """\
volatile long sink;
#define OWN __attribute__((noinline)) LINKAGE
static inline long weigh_FRUIT(long x) { for (int i = 0; i < 50; i++) sink += x; return x; }
OWN long peel_FRUIT(long x) { return weigh_FRUIT(x) + 1; }
OWN long sum_FRUIT(long x) { return peel_FRUIT(x) * 3; }
long __attribute__((noinline)) count_FRUIT(long n) { long t = SEED; while (n--) t ^= sum_FRUIT(n); return t; }
"""
FRUITS = "apples", "pears", "figs"

STATIC = """\
extern volatile long sink;
static inline __attribute__((always_inline)) void init(void) { for (long i = 0; i < 20000000; i++) sink++; }
void ENTRY(void) { void (*volatile pointer)(void) = init; pointer(); init(); }
"""
OVERLOADS = """\
volatile long sink;
#define SPIN for (long i = 0; i < 20000000; i++) sink++;
[[gnu::noipa]] void put(int) { SPIN } [[gnu::noipa]] void put(const char *) { SPIN }
[[gnu::noipa, gnu::cold]] void rare() {}
[[gnu::noipa]] static void split(int n) { SPIN if (n) { rare(); SPIN } }
[[gnu::always_inline]] static inline void both(int) { SPIN }
extern "C" void first(), second(), third();
int main() { put(1); put(""); split(1); first(); second(); third();
    void (*volatile pointer)(int) = both; pointer(1); both(1); }
"""


class SharedNames(TestCase):
    def setUp(self):
        need_perf()
        self.root = self.scratch()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def record(self, *command):
        run(*command, "-O2", "-o", self.root / "program")
        options = "-e", "cpu-clock:u", "-F", "2000", "--call-graph", "dwarf,1024"
        unspool("record", *options, "-o", self.root / "data", "--", self.root / "program")
        return self.root / "data"

    def fruit_stacks(self, family, *flags, linkage="", apart=False):
        """From count_ down, as (function, line) pairs."""
        parts = [FOLDED.replace("FRUIT", fruit).replace("SEED", str(i)) for i, fruit in enumerate(FRUITS)]
        calls = "".join(f"long count_{fruit}(long); count_{fruit}(400000);" for fruit in FRUITS)
        parts.append(f"int main(void) {{ {calls} }}")
        texts = parts if apart else ["".join(parts)]
        sources = [self.write(f"{i}.c", text) for i, text in enumerate(texts)]
        flags += "-g", "-fcommon", "-ffunction-sections", f"-DLINKAGE={linkage}"
        data = self.record(*compiler("x86-64", family), *flags, *sources)
        places = re.findall(r"(\w+) . peel_", run("nm", self.root / "program").stdout)
        self.assertEqual(len(set(places)), 1, "nothing was folded")
        lines = unspool("folded", "--lines", data).stdout.splitlines()
        frames = r"(?:count|sum|peel|weigh)_(\w+)\W+(\d+)\.c:(\d+)"
        stacks = [re.findall(frames, line) for line in lines if "weigh_" in line]
        self.assertEqual({len(stack) for stack in stacks}, {4})
        for fruit, file, line in itertools.chain(*stacks):
            self.assertEqual(fruit, FRUITS[int(file) if apart else (int(line) - 1) // FOLDED.count("\n")])
        return {tuple(fruit for fruit, _, _ in stack) for stack in stacks}

    def test_the_caller_tells_which_folded_function_runs(self):
        need("ld.gold", "ld.lld")
        for family, linker, apart in (
            ("clang", "lld", False),
            ("gcc", "lld", False),
            ("clang", "gold", False),
            ("gcc", "gold", True),
        ):
            with self.subTest(family=family, linker=linker):
                flags = f"-fuse-ld={linker}", "-Wl,--icf=all", *["-fno-ipa-icf"] * (family == "gcc")
                stacks = self.fruit_stacks(family, *flags, apart=apart)
                self.assertEqual(stacks, {(fruit,) * 4 for fruit in FRUITS})

    def test_otherwise_one_of_them_is_named_throughout(self):
        need("ld.lld")
        for stacks in (
            self.fruit_stacks("clang", "-fuse-ld=lld", "-Wl,--icf=all", apart=True),
            self.fruit_stacks("gcc", "-fipa-icf", linkage="static"),
        ):
            self.assertEqual({len(set(stack[1:])) for stack in stacks}, {1})

    def test_namesakes_are_rows_of_their_own(self):
        files = {"first": "a/util.c", "second": "b/util.c", "third": "b/other.c"}
        sources = [self.write(path, STATIC.replace("ENTRY", entry)) for entry, path in files.items()]
        sources.append(self.write("main.cc", OVERLOADS))
        for flag, statics in (
            ("-g", [f"init [{self.root}/{path}:2]" for path in files.values()]),
            ("-g0", ["init [other.c] #1", "init [util.c] #2", "init [util.c] #3"]),
        ):
            data = self.record(*compiler("x86-64"), flag, *sources)
            self.assertIn("spliti.cold", run("nm", self.root / "program").stdout)

            def rows(*options):
                text = unspool("report", "-g", "none", "--sort", "sym", *options, data).stdout
                return sorted(re.findall(r"%  ((?:init|put|split|both)\b.*)", text))

            self.assertEqual(rows(), sorted([*statics, "put(char const*)", "put(int)", "split", "both"]))
            self.assertEqual(rows("-S", "put"), ["put(char const*)", "put(int)"])
            self.assertEqual(rows("-S", "put(int)"), ["put(int)"])


if __name__ == "__main__":
    main()
