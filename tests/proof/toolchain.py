"""The packages that decide which instructions a traced program runs."""
import functools
import re
import shutil
from pathlib import Path

from support.harness import TRIPLES, run


def library_folder(arch):
    cross = Path("/usr", TRIPLES[arch], "lib")
    return cross if (cross / "libc.so.6").exists() else Path("/usr/lib", TRIPLES[arch])


def _files(arch):
    triple = TRIPLES[arch]
    programs = [f"{triple}-{name}" for name in ("gcc", "g++", "as", "ld.bfd")]
    programs += ["clang", "ld.lld", f"qemu-{triple.partition('-')[0].replace('i686', 'i386')}"]
    libraries = [library_folder(arch) / name for name in ("libc.so.6", "libstdc++.so.6", "libgcc_s.so.1")]
    return [Path(path).resolve() for path in [*map(shutil.which, programs), *libraries] if path]


@functools.lru_cache(maxsize=None)
def toolchain(arch):
    """Words of the form PACKAGE=VERSION. Without dpkg, the files and their times stand for those."""
    files = [path for path in _files(arch) if path.exists()]
    if not shutil.which("dpkg-query"):
        return " ".join(f"{path.name}={path.stat().st_mtime:.0f}" for path in files)
    # A package may know its file by the name that it had before /lib became a link.
    names = [name for path in map(str, files) for name in (path, path.removeprefix("/usr"))]
    owners = re.findall(r"^(\S+): /", run("dpkg-query", "--search", *names, check=False).stdout, re.M)
    listing = run("dpkg-query", "--show", "--showformat=${Package}=${Version} ", *set(owners)).stdout
    return " ".join(sorted(listing.split()))
