"""What a row is given. It runs in an empty folder of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

SOURCE = Path(__file__).resolve().parents[2]
PROGRAMS = SOURCE / "bench/programs"

Amount = TypeVar("Amount")


@dataclass(frozen=True)
class Setting:
    build: Path
    small: bool

    @property
    def pevkit(self) -> Path:
        return self.build / "pevkit"

    def amount(self, full: Amount, *, small: Amount) -> Amount:
        return small if self.small else full

    def cached_input(self, name: str, make: Callable[[Path], object]) -> Path:
        """Returns a big input, which `make` writes the first time."""
        path = self.build / "bench-inputs" / (f"small-{name}" if self.small else name)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            unfinished = path.with_name(f"{path.name}.unfinished")
            unfinished.unlink(missing_ok=True)
            make(unfinished)
            unfinished.rename(path)
        return path
