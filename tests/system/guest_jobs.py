"""The programs and scripts that the guests run, and the running of them."""
import shutil
from concurrent.futures import ThreadPoolExecutor
import os

from support.harness import ROOT, TRIPLES, compiler, run
from support.maze import Maze

MAZE = Maze(11)
GUEST = ROOT / "tests/system/guest"
SETTINGS = {"arm64": {"CPUS": "2", "SVE": "on"}, "armhf": {}, "riscv64": {}}
ONLY_DEBUG_FRAME = "-g", "-fomit-frame-pointer", "-fno-unwind-tables", "-fno-asynchronous-unwind-tables"
# Each is built into the folder of its name, under its own name, so that its samples can be told apart.
PROGRAMS = {
    "a64": ("arm64", "-O2", "-fomit-frame-pointer", "-mbranch-protection=standard"),
    "a64fp": ("arm64", "-O2", "-fno-omit-frame-pointer"),
    "thumb": ("arm", "-O2", "-mthumb", "-funwind-tables"),
    "apcs": ("arm", "-O2", "-marm", "-mapcs-frame", "-fno-omit-frame-pointer", "-funwind-tables"),
    "a64bare": ("arm64", "-O2", *ONLY_DEBUG_FRAME),
    "rv": ("riscv64", "-O2", "-msave-restore", "-fasynchronous-unwind-tables"),
    "rvfp": ("riscv64", "-O2", "-fno-omit-frame-pointer", "-fasynchronous-unwind-tables"),
    "rvbare": ("riscv64", "-O2", *ONLY_DEBUG_FRAME),
    "thumbbare": ("arm", "-O2", "-mthumb", *ONLY_DEBUG_FRAME),
}


def build_programs(folder):
    """Leave stripped programs and the recorders in folder/job, and symbols in folder/symbols."""
    run(ROOT / "scripts/cross-build", "recorder", *SETTINGS, timeout=900)
    for name, (arch, *flags) in PROGRAMS.items():
        symbols, stripped = folder / "symbols" / name, folder / "job/programs" / name
        symbols.mkdir(parents=True)
        stripped.mkdir(parents=True)
        MAZE.build(symbols, compiler(arch) + flags)
        run(f"{TRIPLES[arch]}-strip", symbols / "maze", "-o", stripped / name)
        run(f"{TRIPLES[arch]}-strip", symbols / "libmaze.so", "-o", stripped / "libmaze.so")
    for name in ("a64", "thumb", "rv"):
        arch, symbols = PROGRAMS[name][0], folder / f"symbols/{name}long"
        flags = "-O1", "-DFRAME=1000", "-DLONG", "-Wl,--build-id", *ONLY_DEBUG_FRAME
        run(*compiler(arch), *flags, ROOT / "tests/record/framed.c", "-o", symbols)
        run(f"{TRIPLES[arch]}-strip", symbols, "-o", folder / f"job/programs/{name}/{name}long")
    for arch in SETTINGS:
        shutil.copy(ROOT / f"build/static/unspool-record-{arch}", folder / "job/programs")


def run_guest(folder, arch, settings):
    job = folder / arch
    shutil.copytree(folder / "job", job)
    script = ROOT / "tests/system/in-guest.sh"
    console = run(GUEST, arch, job, script, env={**os.environ, **settings}, timeout=1500, check=False)
    assert console.returncode == 0, f"the {arch} guest failed:\n{console.stdout}{console.stderr}"


def run_guests(folder):
    """Leave NAME.data, NAME.log and NAME.status in folder/ARCH for each recording that in-guest.sh makes."""
    build_programs(folder)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda arch: run_guest(folder, arch, SETTINGS[arch]), SETTINGS))
