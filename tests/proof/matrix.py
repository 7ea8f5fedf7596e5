"""The configurations of the single-step proof: how each program is built, and what the unwinder is given."""
import itertools
from dataclasses import dataclass

# name: (architecture, compiler options)
TARGETS = {
    "x86-64": ("x86-64", ()),
    "native": ("x86-64", ("-DNATIVE",)),
    "arm64": ("arm64", ()),
    "arm64-pac": ("arm64", ("-mbranch-protection=standard",)),
    "arm": ("arm", ("-marm",)),
    "thumb": ("arm", ("-mthumb",)),
    "riscv64": ("riscv64", ()),
    "i386": ("i386", ()),
    "native-i386": ("i386", ("-DNATIVE",)),
}
FAMILIES = ("gcc", "clang")
LEVELS = ("O0", "O2", "Os")

TABLES = ("-funwind-tables", "-fasynchronous-unwind-tables")
NO_TABLES = ("-fno-unwind-tables", "-fno-asynchronous-unwind-tables")
NO_RECORDS = ("-fomit-frame-pointer",)
RECORDS = ("-fno-omit-frame-pointer",)
APCS = (*RECORDS, "-mapcs-frame")
BOUND_EARLY = ("-Wl,-z,now",)
LAZY = ("-Wl,-z,lazy",)
HARDENED = ("-fstack-protector-all", "-fstack-clash-protection", "-fno-plt")

GENERATED = "generated.c"

# For `make test`: each architecture with each input and language, and each compiler, level and table.
QUICK_BUILDS = (
    "x86-64/gcc/O2/plain",
    "x86-64/clang/Os/bare",
    "x86-64/clang/O2/lazy-bfd",
    "x86-64/clang/O2/bare-records",
    "x86-64/gcc/O2/records",
    "x86-64/gcc/O2/c++-records",
    "x86-64/clang/O2/c++-records",
    "x86-64/gcc/O2/retpoline-inline",
    "native/gcc/O2/records",
    "arm64/gcc/O2/stacks",
    "arm64/gcc/O2/records",
    "arm64/gcc/O0/plain",
    "arm64/gcc/O2/c++-records",
    "arm64-pac/clang/O2/c++",
    "arm64-pac/gcc/Os/bare",
    "arm/gcc/O2/apcs",
    "arm/clang/O0/bare-records",
    "arm/gcc/O2/c++-records",
    "thumb/gcc/O2/bare",
    "thumb/gcc/O2/c++",
    "thumb/clang/Os/plain",
    "thumb/clang/O2/bare-random",
    "thumb/gcc/O2/veneers-lld",
    "riscv64/gcc/O2/records",
    "riscv64/gcc/O2/c++-records",
    "riscv64/gcc/O0/c++",
    "riscv64/gcc/Os/bare-save-restore-random",
    "riscv64/clang/O2/stacks-records",
    "i386/gcc/O2/records",
    "i386/gcc/O2/c++-records",
    "i386/gcc/O2/bare-random",
    "i386/clang/Os/plain",
)


@dataclass(frozen=True)
class Build:
    """One program, compiled one way. It is traced once."""

    target: str
    family: str
    level: str
    style: str
    options: tuple
    source: str = "shapes.c"  # or GENERATED, with the name of the build for a seed
    with_loader: bool = False  # step through the dynamic loader's start too

    @property
    def arch(self):
        return TARGETS[self.target][0]

    @property
    def name(self):
        return f"{self.target}/{self.family}/{self.level}/{self.style}"

    @property
    def is_native(self):
        """Stepped on this machine's processor and kernel, so that no two machines give the same trace."""
        return self.target.startswith("native")

    @property
    def leap(self):
        """A move of the stack pointer by more than this is a switch of stacks. Zero if there is one stack."""
        return 16 * 1024 if self.source == "stacks.c" else 0

    @property
    def steps_from_start(self):
        return self.with_loader or "-static" in self.options


@dataclass(frozen=True)
class Case:
    """A build's trace, judged with only one kind of table left in the program."""

    build: Build
    table: str  # eh_frame, debug_frame, sframe, exidx or none
    is_stripped: bool = False
    input: str = "snapshot"  # or the kernel's chain

    @property
    def arch(self):
        return self.build.arch

    @property
    def name(self):
        symbols = "stripped" if self.is_stripped else "symbols"
        return f"{self.build.name}/{self.table}/{symbols}/{self.input}"


def _usual_table(target):
    return "exidx" if TARGETS[target][0] == "arm" else "eh_frame"


def _lld_links(target):
    """lld 14 refuses the relaxations in RISC-V's start files."""
    return target != "riscv64"


def _cases(build, *tables, inputs=("snapshot",)):
    for table, is_stripped, given in itertools.product(tables, (False, True), inputs):
        yield Case(build, table, is_stripped, given)


def _compiler_cases(target, family, level):
    """gcc links with GNU ld here, and clang with lld."""
    usual = _usual_table(target)
    linking = BOUND_EARLY + (("-fuse-ld=lld",) if family == "clang" and _lld_links(target) else ())

    def build(style, options, **others):
        return Build(target, family, level, style, options + linking, **others)

    has_sframe = family == "gcc" and TARGETS[target][0] in ("x86-64", "arm64")
    plain = build("plain", TABLES + NO_RECORDS + (("-Wa,--gsframe",) if has_sframe else ()))
    yield from _cases(plain, usual, *(["sframe"] if has_sframe else []))
    yield from _cases(build("bare", NO_TABLES + NO_RECORDS + ("-g",)), "debug_frame", "none")
    yield from _cases(build("records", TABLES + RECORDS), usual, inputs=("snapshot", "chain"))
    yield from _cases(build("bare-records", NO_TABLES + RECORDS), "none", inputs=("snapshot", "chain"))
    if (target, family) == ("arm", "gcc"):
        yield from _cases(build("apcs", TABLES + APCS), usual, inputs=("snapshot", "chain"))
        yield from _cases(build("bare-apcs", NO_TABLES + APCS), "none", inputs=("snapshot", "chain"))
    runtime = ("-static-libstdc++", "-static-libgcc")
    yield from _cases(build("c++", TABLES + runtime, source="exceptions.cc"), usual)
    if level == "O2":
        with_records = build("c++-records", TABLES + RECORDS + runtime, source="exceptions.cc")
        yield from _cases(with_records, usual, inputs=("snapshot", "chain"))
    if target != "arm64-pac":
        inputs = ("snapshot", "chain") if usual == "eh_frame" else ("snapshot",)
        yield from _cases(build("random", TABLES + RECORDS, source=GENERATED), usual, inputs=inputs)
        yield from _cases(build("bare-random", NO_TABLES + NO_RECORDS, source=GENERATED), "none")


def _linker_cases(target):
    usual = _usual_table(target)

    def cases(family, style, options, **others):
        return _cases(Build(target, family, "O2", style, TABLES + options, **others), usual)

    for family, linker in (("clang", "bfd"), ("gcc", "lld"))[: 1 + _lld_links(target)]:
        # A cross gcc looks for lld under a prefixed name unless it is shown the folder.
        linking = (f"-fuse-ld={linker}", "-B{lld}")
        yield from cases(family, f"lazy-{linker}", linking + LAZY)
        yield from cases(family, f"static-{linker}", linking + ("-static",))
        if target not in ("x86-64", "i386"):
            distant = ("-no-pie", "-Wl,--section-start=distant=0x10000000")
            yield from cases(family, f"veneers-{linker}", linking + BOUND_EARLY + distant)
    protection = ("-fcf-protection=full", "-Wl,-z,ibtplt") if target in ("x86-64", "i386") else ()
    yield from cases("gcc", "hardened", HARDENED + protection + BOUND_EARLY)
    if target not in ("arm", "arm64-pac"):  # their libraries are those of the others
        yield from cases("gcc", "loader", LAZY, with_loader=True)
        yield from cases("gcc", "shared-c++", BOUND_EARLY, source="exceptions.cc")


def _retpoline_cases(target):
    # lld's PLT for i386 is no thunk of the usual kind, and is not followed.
    plt = ("-Wl,-z,retpolineplt",) if target == "x86-64" else ()
    for family, style, options in (
        ("gcc", "thunk", ("-mindirect-branch=thunk", "-mfunction-return=thunk", *BOUND_EARLY)),
        ("gcc", "inline", ("-mindirect-branch=thunk-inline", "-mfunction-return=thunk-inline", *BOUND_EARLY)),
        ("clang", "plt-now", ("-mretpoline", "-fuse-ld=lld", *plt, *BOUND_EARLY)),
        ("clang", "plt-lazy", ("-mretpoline", "-fuse-ld=lld", *plt, *LAZY)),
    ):
        for suffix, more, table, inputs in (
            ("", TABLES + NO_RECORDS, "eh_frame", ("snapshot",)),
            ("-records", TABLES + RECORDS, "eh_frame", ("snapshot", "chain")),
            ("-bare", NO_TABLES + NO_RECORDS, "none", ("snapshot",)),
        ):
            build = Build(target, family, "O2", f"retpoline-{style}{suffix}", options + more, "indirect.c")
            yield from _cases(build, table, inputs=inputs)


def _stack_switch_cases(target):
    usual = _usual_table(target)
    for family, style, options, inputs in (
        ("gcc", "stacks", NO_RECORDS, ("snapshot",)),
        ("clang", "stacks-records", RECORDS, ("snapshot", "chain") if usual == "eh_frame" else ("snapshot",)),
    ):
        build = Build(target, family, "O2", style, TABLES + options + BOUND_EARLY, "stacks.c")
        yield from _cases(build, usual, inputs=inputs)


def _outlined_cases():
    """At -Oz, clang moves runs of instructions that recur, even parts of prologues, into functions."""
    for target in ("arm64", "thumb", "riscv64"):
        for source, style in (("shapes.c", "outlined"), (GENERATED, "outlined-random")):
            build = Build(target, "clang", "Oz", style, TABLES + NO_RECORDS + BOUND_EARLY, source)
            yield from _cases(build, _usual_table(target))


def _millicode_cases():
    """With -msave-restore, libgcc's routines build and take down frames. Unrelaxed, a call is a pair."""
    for family, level, source in itertools.product(FAMILIES, ("O2", "Os"), ("shapes.c", GENERATED)):
        style = "save-restore" + ("-random" if source == GENERATED else "")
        options = ("-msave-restore", *NO_RECORDS, *BOUND_EARLY)
        yield from _cases(Build("riscv64", family, level, style, TABLES + options, source), "eh_frame")
        yield from _cases(
            Build("riscv64", family, level, f"bare-{style}", NO_TABLES + options, source), "none"
        )
    far = ("-mno-relax", "-Wl,--no-relax", *BOUND_EARLY)
    yield from _cases(
        Build("riscv64", "gcc", "O2", "far", TABLES + RECORDS + far), "eh_frame", inputs=("snapshot", "chain")
    )
    yield from _cases(
        Build("riscv64", "clang", "O2", "bare-far", NO_TABLES + far + ("-msave-restore",)), "none"
    )


def _i386_cases():
    for family, (style, options) in itertools.product(
        FAMILIES, (("realigned", ("-mstackrealign", "-msse2")), ("no-pie", ("-fno-pic", "-no-pie")))
    ):
        for prefix, tables, table in ("", TABLES, "eh_frame"), ("bare-", NO_TABLES, "none"):
            yield from _cases(
                Build("i386", family, "O2", prefix + style, tables + options + BOUND_EARLY), table
            )


def _native_cases(target):
    """What qemu cannot show: the kernel's vDSO and signal frames, and libc's code for this processor."""

    def build(family, style, options, **others):
        return Build(target, family, "O2", style, options, **others)

    both = ("snapshot", "chain")
    if target == "native-i386":  # this machine need have no loader for it
        yield from _cases(build("gcc", "records", TABLES + RECORDS + ("-static",)), "eh_frame", inputs=both)
        return
    yield from _cases(build("gcc", "records", TABLES + RECORDS + BOUND_EARLY), "eh_frame", inputs=both)
    yield from _cases(build("clang", "bare", NO_TABLES + NO_RECORDS + BOUND_EARLY), "none")
    yield from _cases(build("clang", "static", TABLES + ("-static",)), "eh_frame")
    yield from _cases(build("gcc", "loader", TABLES + LAZY, with_loader=True), "eh_frame")


def all_cases():
    for target in TARGETS:
        if target.startswith("native"):
            yield from _native_cases(target)
            continue
        for family, level in itertools.product(FAMILIES, LEVELS):
            yield from _compiler_cases(target, family, level)
        yield from _linker_cases(target)
        if target != "arm64-pac":
            yield from _stack_switch_cases(target)
    yield from _retpoline_cases("x86-64")
    yield from _retpoline_cases("i386")
    yield from _millicode_cases()
    yield from _i386_cases()
    yield from _outlined_cases()
