"""The lists in tests/guests/, which say what runs in a guest and what it needs there."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


def read_lines(path: Path) -> list[list[str]]:
    """Returns the words of each line, without comments and blank lines."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def read_package_list(name: str) -> list[str]:
    lines = read_lines(SOURCE / f"scripts/packages/{name}.txt")
    return [package.lower() for words in lines for package in words]


@dataclass
class GuestList:
    tests: list[tuple[str, str]] = field(default_factory=list)  # a program and a pattern
    packages: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    @property
    def programs(self) -> list[str]:
        return sorted({program for program, _ in self.tests})


def read_guest_list(machine: str) -> GuestList:
    path = SOURCE / f"tests/guests/{machine}.txt"
    result = GuestList()
    for first, *rest in read_lines(path):
        if first == "package":
            result.packages += rest
        elif first == "file":
            result.files += rest
        elif "." in first:
            result.tests += [(first, pattern) for pattern in rest or ["*"]]
        else:
            sys.exit(f"{path}: '{first}' is neither AREA.NAME, 'package' nor 'file'")
    result.tests = list(dict.fromkeys(result.tests))
    return result
