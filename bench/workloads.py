"""Records the benchmarks' workloads, each once, and keeps them in a folder."""
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from repeat import repeat

HERE = Path(__file__).resolve().parent
GUEST = HERE.parent / "tests/system/guest"
MAZE = HERE.parent / "tests/support/maze.py"

NATIVE = ("threads", "inline", "build", "fp")
FOREIGN = {"arm64": ("arm64", "aarch64-linux-gnu-gcc"), "armv7": ("armhf", "arm-linux-gnueabihf-gcc")}
HOST = "host"  # made as the foreign ones are, to compare them with
LARGE_PACKAGES = ("ceph-base", "librados2-dbg", "libc6-dbg")
REPEATED_SIZE = 600_000_000
SNAPSHOTS = ("-e", "cpu-clock:u", "--call-graph", "dwarf")


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    sysroot: Path | None = None


def call(*command: object, cwd: Path) -> None:
    subprocess.run([str(word) for word in command], cwd=cwd, check=True, stdout=sys.stderr)


def build_maze(folder: Path, *compiler: str, run_folder: Path | str) -> None:
    call(sys.executable, "-B", MAZE, "write", 3, folder, cwd=folder)
    call(*compiler, "-fPIC", "-shared", "libmaze.c", "-o", "libmaze.so", cwd=folder)
    library = ("-L.", "-lmaze", f"-Wl,-rpath,{run_folder}", "-rdynamic", "-pthread")
    call(*compiler, "maze.c", *library, "-o", "maze", cwd=folder)


class Workloads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        # perf keeps the vDSO and the kernel's symbols in its cache, where every tool then finds them.
        self.environment = {**os.environ, "HOME": str(folder), "DEBUGINFOD_URLS": ""}

    def get(self, name: str) -> Workload:
        """One of NATIVE or FOREIGN, HOST, "compressed", "large", "processes-COUNT" or "mappings-COUNT"."""
        path = self.folder / f"{name}.data"
        if not path.exists():
            print(f"Recording {name}...", file=sys.stderr)
            draft = path.with_suffix(".draft")
            if name in FOREIGN or name == HOST:
                short = self.record_in_guest(name) if name in FOREIGN else self.record_like_a_guest()
                repeat(short, draft, max(1, round(REPEATED_SIZE / short.stat().st_size)))
            else:
                self.record(draft, self.prepare(name), self.folder)
            if name == "large":
                self.cache_debug_files(self.large_root())
            draft.rename(path)
        return Workload(name, path, self.folder / name / "root" if name in FOREIGN else None)

    def prepare(self, name: str) -> tuple[object, ...]:
        """Build the workload's program, and return the arguments that record it."""
        folder = self.folder
        if name == "inline":
            call("g++", "-std=c++17", "-O2", "-g", HERE / "inline.cc", "-o", "inline", cwd=folder)
            return (*SNAPSHOTS, "-F", 10000, "./inline")
        if name == "large":
            return (*SNAPSHOTS, "-F", 4000, *self.prepare_large())
        if name == "compressed":
            return ("-z", *self.prepare("threads"))
        if name not in NATIVE:
            if not (folder / "crowd").exists():
                call("gcc", "-O2", HERE / "crowd.c", "-o", "crowd", cwd=folder)
            return ("-e", "cpu-clock:u", "-g", "-c", 20000, "./crowd", *name.split("-"))
        if not (folder / "maze").exists():
            build_maze(folder, "gcc", "-O2", "-g", "-fno-omit-frame-pointer", run_folder=folder)
        compilations = "for i in $(seq 200); do gcc -O0 -c libmaze.c -o /dev/null; done"
        arguments: dict[str, tuple[object, ...]] = {
            "threads": (*SNAPSHOTS, "-F", 10000, "./maze", 2000000, 4),
            "build": (*SNAPSHOTS, "-F", 2000, "sh", "-c", compilations),
            "fp": ("-e", "cpu-clock", "--call-graph", "fp", "-F", 20000, "./maze", 4000000, 4),
        }
        return arguments[name]

    def large_root(self) -> Path:
        command = [str(HERE.parent / "scripts/debian-root"), "large", "amd64", *LARGE_PACKAGES]
        return Path(subprocess.check_output(command, text=True).strip())

    def prepare_large(self) -> tuple[object, ...]:
        root = self.large_root()
        libraries = root / "usr/lib/x86_64-linux-gnu"
        loader = libraries / "ld-linux-x86-64.so.2", "--library-path", f"{libraries}:{libraries}/ceph"
        tool = *loader, root / "usr/bin/crushtool"
        cluster = "--num_osds 1024 host straw2 8 rack straw2 8 root straw2 0".split()
        call(*tool, "-o", "cluster", "--build", *cluster, cwd=self.folder)
        return *tool, *"-i cluster --test --num-rep 3 --min-x 0 --max-x 500000 --show-statistics".split()

    def cache_debug_files(self, root: Path) -> None:
        """Beside the binaries in perf's cache, where both tools look."""
        for entry in self.folder.glob(".debug/.build-id/*/*"):
            debug_file = root / "usr/lib/debug/.build-id" / entry.parent.name / f"{entry.name}.debug"
            if debug_file.exists():
                (entry / "debug").unlink(missing_ok=True)
                (entry / "debug").symlink_to(debug_file)

    def record(self, path: Path, arguments: tuple[object, ...], folder: Path) -> None:
        perf = ("env", f"HOME={self.folder}", "perf", "record", "-q", "-m", "32M", "-o", path)
        call(*perf, *arguments, cwd=folder)

    def record_like_a_guest(self) -> Path:
        job = self.folder / HOST
        job.mkdir(exist_ok=True)
        build_maze(job, "gcc", "-O2", run_folder=job)
        self.record(job / "short.data", (*SNAPSHOTS, "-F", 10000, "./maze", 300000, 4), job)
        return job / "short.data"

    def record_in_guest(self, name: str) -> Path:
        """A guest is slow, so this recording is short."""
        arch, compiler = FOREIGN[name]
        job = self.folder / name
        job.mkdir(exist_ok=True)
        build_maze(job, compiler, "-O2", "-funwind-tables", run_folder="/job")
        script = job / "record.sh"
        script.write_text(
            f"HOME=/job perf record -q -m 16M {' '.join(SNAPSHOTS)} -F 4000 -o short.data /job/maze 30000 4\n"
        )
        call(GUEST, arch, job, script, cwd=job)
        root = subprocess.run([GUEST, arch, "--root"], check=True, stdout=subprocess.PIPE, text=True).stdout
        (job / "root/job").mkdir(parents=True, exist_ok=True)
        call("cp", "-a", "maze", "libmaze.so", "root/job", cwd=job)
        call("cp", "-a", ".debug", "root", cwd=job)
        for library in Path(root.strip()).glob("usr/lib/*-linux-*/*"):
            if library.name.startswith(("libc.so", "ld-linux")):
                call("install", "-D", library, job / "root" / library.relative_to(root.strip()), cwd=job)
        return job / "short.data"
