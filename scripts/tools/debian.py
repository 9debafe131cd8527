"""Debian packages of any architecture, unpacked into the user's cache and never installed.

Multiarch would upgrade the host's libc, so apt gets a private state. A folder is named after what
it holds and never changes once it exists, so any number of checkouts can share the cache.
"""

import fcntl
import getpass
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pevkit/guests"
RELEASE = "bookworm"
BACKPORTS = f"{RELEASE}-backports"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
INDEX_LIFETIME_SECONDS = 3600


def system_mirror() -> str:
    query = ["indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    mirrors = subprocess.check_output(["apt-get", *query], text=True).split()
    if not mirrors:
        sys.exit("The guests need a Debian mirror in apt's sources, and an apt-get update.")
    return mirrors[0]


def make_links_relative(root: Path) -> None:
    for link in root.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


@dataclass(frozen=True)
class Archive:
    architecture: str
    suite: str = RELEASE

    def unpack(self, packages: Iterable[str], *, dependencies: bool) -> Path:
        """Returns a folder with the files of those packages."""
        names = sorted(set(packages))

        def fill(folder: Path) -> None:
            for package in self._download(names, dependencies):
                subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
            make_links_relative(folder)

        key = hashlib.sha256(repr((names, dependencies)).encode()).hexdigest()[:12]
        return self._cached(key, " ".join(names), fill)

    def kernel(self, meta_package: str) -> Path:
        """Returns the image of the kernel that a meta package stands for."""

        def fill(folder: Path) -> None:
            depends = self._apt("apt-cache", "depends", meta_package)
            (package,) = self._download(re.findall(r"Depends: (linux-image-\S+)", depends), False)
            # tar stops at the image, which spares unpacking the modules.
            with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE,
                                  stderr=subprocess.DEVNULL) as archive:
                subprocess.run(["tar", "-x", "--occurrence", "--wildcards", "./boot/vmlinu*"],
                               stdin=archive.stdout, cwd=folder, check=True)

        return next(self._cached(meta_package, meta_package, fill).glob("boot/vmlinu*"))

    @property
    def _home(self) -> Path:
        return CACHE / f"{self.suite}-{self.architecture}"

    def _cached(self, name: str, description: str, fill: Callable[[Path], None]) -> Path:
        folder = self._home / name
        if folder.exists():
            return folder
        self._home.mkdir(parents=True, exist_ok=True)
        with open(self._home / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                print(f"Fetching for {self.architecture}: {description}", file=sys.stderr)
                self._update_index()
                unfinished = self._home / "unfinished"
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                fill(unfinished)
                unfinished.rename(folder)
        return folder

    def _update_index(self) -> None:
        stamp = self._home / "apt/updated"
        if stamp.exists() and time.time() - stamp.stat().st_mtime < INDEX_LIFETIME_SECONDS:
            return
        for folder in ("lists/partial", "archives/partial", "none"):
            (self._home / "apt" / folder).mkdir(parents=True, exist_ok=True)
        (self._home / "apt/status").touch()
        # The system's hooks are about the system's own state.
        (self._home / "apt/apt.conf").write_text("#clear APT::Update;\n")
        source = f"deb [signed-by={KEYRING} target=Packages] {system_mirror()}"
        sources = "".join(f"{source} {suite} main\n" for suite in sorted({RELEASE, self.suite}))
        (self._home / "apt/sources.list").write_text(sources)
        self._apt("apt-get", "update", "--error-on=any")
        stamp.touch()

    def _download(self, names: list[str], dependencies: bool) -> list[Path]:
        archives = self._home / "apt/archives"
        if dependencies:
            plan = self._apt("apt-get", "install", "--simulate", "--no-install-recommends", *names)
            names = ["=".join(chosen) for chosen in re.findall(r"\nInst (\S+) \((\S+)", plan)]
        # Asked in an empty folder, apt names every file, even those that we have.
        listing = self._apt("apt-get", "download", "--print-uris", *names, folder="none")
        self._apt("apt-get", "download", *names, folder="archives")
        return [archives / line.split()[1] for line in listing.splitlines()]

    def _apt(self, program: str, *arguments: str, folder: str = ".") -> str:
        state = self._home / "apt"
        options = {
            "APT::Architecture": self.architecture,
            "APT::Architectures": self.architecture,
            "APT::Default-Release": self.suite,
            "APT::Sandbox::User": getpass.getuser(),
            "Acquire::Retries": 3,
            "Dir::Cache": state,
            "Dir::Cache::archives": state / "none",
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Etc::PreferencesParts": state / "none",
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "none",
            "Dir::State": state,
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": state / "status",
        }
        settings = [f"-o{key}={value}" for key, value in options.items()]
        command = [program, "-q", "-c", f"{state}/apt.conf", *settings, *arguments]
        return subprocess.check_output(command, text=True, cwd=state / folder,
                                       env={**os.environ, "LC_ALL": "C"})
