"""Builds a guest's programs, and packs them with what they need into an initramfs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tools.guest_list import SOURCE, GuestList, read_package_list
from tools.machines import Architecture

# Finds the libraries that a file links and those that it loads on first use.
SONAME = re.compile(rb"(l(?:ib|d)[\w+.-]*\.so\.[\d.]+)\0")
NOT_NEEDED = ("usr/share/doc", "usr/share/man", "usr/share/locale")


def sysroot(architecture: Architecture) -> Path:
    if architecture.is_native:
        return Path("/")
    libraries = [package for package in read_package_list("build") if package.endswith("-dev")]
    return architecture.archive.unpack(libraries + read_package_list("sysroot"), dependencies=True)


def build(architecture: Architecture, programs: list[str], native_build: Path) -> Path:
    """Builds those test programs, the command and the workloads. Returns the build folder."""
    folder = native_build
    options = ["-DPEVKIT_TESTS=ON"]
    if werror := os.environ.get("WERROR"):
        options.append(f"-DPEVKIT_WERROR={werror}")
    if not architecture.is_native:
        root = sysroot(architecture)
        # CMake cannot move a build to another sysroot.
        folder = SOURCE / f"build/guests/{architecture.debian_name}-{root.name}"
        options += [
            *("-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={architecture.processor}"),
            *(f"-DCMAKE_C_COMPILER={architecture.triple}-gcc", f"-DCMAKE_SYSROOT={root}"),
            *(f"-DCMAKE_CXX_COMPILER={architecture.triple}-g++", "-DCMAKE_BUILD_TYPE=Quick"),
            "--no-warn-unused-cli",
        ]
    subprocess.run(["cmake", "-S", str(SOURCE), "-B", str(folder), "-G", "Ninja", *options],
                   stdout=subprocess.DEVNULL, check=True)
    subprocess.run(["ninja", "--quiet", "-C", str(folder), "pevkit", "workloads", *programs],
                   stdout=sys.stderr, check=True)
    return folder


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy(source, destination)


def first_existing(roots: list[Path], *paths: str) -> Path | None:
    return next((root / path for root in roots for path in paths if (root / path).exists()), None)


def add_libraries(image: Path, roots: list[Path], architecture: Architecture) -> None:
    folder = f"lib/{architecture.triple}"
    pending = [path for path in image.rglob("*") if path.is_file()]
    seen: set[bytes] = set()
    while pending:
        contents = pending.pop().read_bytes()
        if not contents.startswith(b"\x7fELF"):
            continue
        for soname in set(SONAME.findall(contents)) - seen:
            seen.add(soname)
            path = f"{folder}/{soname.decode()}"
            if library := first_existing(roots, f"usr/{path}", path):
                copy(library, image / path)
                pending.append(image / path)
    if not (loader := image / architecture.loader).is_symlink():
        loader.symlink_to(f"/{folder}/{loader.name}")


def add_listed_files(image: Path, roots: list[Path], names: list[str]) -> None:
    for name in names:
        if name.startswith("/"):
            found, destination = first_existing(roots, name[1:]), image / name[1:]
        else:
            found, destination = first_existing([SOURCE], name), image / "pevkit/source" / name
        if found:
            copy(found, Path(os.path.normpath(destination)))
        elif not name.startswith("../"):  # The tests skip without what lies beside the checkout.
            sys.exit(f"guest: there is no file {name}")


def fill(image: Path, architecture: Architecture, built: Path, wanted: GuestList) -> None:
    for folder in ("bin", "sbin", "lib", "lib64"):
        (image / "usr" / folder).mkdir(parents=True)
        (image / folder).symlink_to(f"usr/{folder}")
    (image / "pevkit/source").mkdir(parents=True)

    roots = [sysroot(architecture)]
    if wanted.packages:
        roots.append(architecture.archive.unpack(wanted.packages, dependencies=True))
        copy(architecture.archive.unpack(wanted.packages, dependencies=False), image)
        for folder in NOT_NEEDED:
            shutil.rmtree(image / folder, ignore_errors=True)
    add_listed_files(image, roots, wanted.files)

    products = ["pevkit", "workloads", *(library.name for library in built.glob("*.so.?"))]
    products += [str(library.relative_to(built)) for library in built.glob("papi/libpapi.so.*")]
    for name in products + [f"tests/{program}" for program in wanted.programs]:
        copy(built / name, image / "pevkit/build" / name)
    add_libraries(image, roots, architecture)

    busybox = architecture.archive.unpack(["busybox-static"], dependencies=False)
    copy(busybox / "bin/busybox", image / "bin/busybox")
    copy(SOURCE / "tests/guests/init.sh", image / "init")


def pack(image: Path, initramfs: Path) -> None:
    subprocess.run(["chmod", "-R", "a+rX", image], check=True)
    with open(initramfs, "wb") as archive:
        subprocess.run("find . -print0 | cpio --quiet -0 -o -H newc -R 0:0 -C 65536", shell=True,
                       cwd=image, stdout=archive, check=True)
