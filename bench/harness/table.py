"""A row of the table: the figures, and whether they meet the targets."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.measure import OURS, Figure, Figures

Unit = Callable[[float], str]


def scaled(value: float, units: dict[str, float]) -> str:
    unit = next((unit for unit in units if value >= 0.9995 * units[unit]), list(units)[-1])
    return f"{value / units[unit]:#.3g}".rstrip(".") + f" {unit}"


def seconds(value: float) -> str:
    return scaled(value, {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9})


def size(value: float) -> str:
    return scaled(value, {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1})


@dataclass(frozen=True)
class Verdict:
    result: str
    target: str
    met: bool | None  # None when a figure is missing


@dataclass(frozen=True)
class Row:
    work: str
    unit: Unit
    figures: Figures
    verdicts: list[Verdict]

    def print(self, name: str) -> None:
        print(f"\n{name}: {self.work}")
        for contender, figure in self.figures.items():
            said = self._describe(figure) if isinstance(figure, Figure) else f"no figure: {figure}"
            print(f"    {contender:<34}{said}")
        for verdict in self.verdicts:
            word = {True: "met", False: "MISSED", None: "not judged"}[verdict.met]
            print(f"    => {verdict.result}; target {verdict.target}: {word}", flush=True)

    def _describe(self, figure: Figure) -> str:
        parts = [f"{self.unit(figure.value):>8}"]
        parts.append("1 run" if figure.runs == 1 else f"{figure.statistic} of {figure.runs}")
        if figure.peak_bytes is not None:
            parts.append(f"peak {size(figure.peak_bytes)}")
        if figure.lost_samples is not None:
            parts.append(f"{figure.lost_samples:,} samples lost")
        return "   ".join(parts)


def against(figures: Figures, peers: list[str], target: str,
            judge: Callable[[float], tuple[str, bool]]) -> Verdict:
    """Judges our figure divided by the lowest of those peers'."""
    measured = {name: peer.value for name in peers if isinstance(peer := figures[name], Figure)}
    ours = figures[OURS]
    if not isinstance(ours, Figure) or not measured:
        return Verdict("a figure is missing", target, None)
    best = min(measured, key=measured.__getitem__)
    result, met = judge(ours.value / measured[best])
    return Verdict(f"{result} {best}", target, met)


def times_better(figures: Figures, peers: list[str], times: float) -> Verdict:
    return against(figures, peers, f"{times:g}×",
                   lambda share: (f"{1 / share:.1f}× better than", 1 / share >= times))


def near_floor(figures: Figures, floors: list[str], percent: float) -> Verdict:
    return against(figures, floors, f"within {percent:g}%",
                   lambda share: (f"{share - 1:+.1%} over", share <= 1 + percent / 100))


def memory_within(figures: Figures, most: int) -> Verdict:
    ours = figures[OURS]
    if not isinstance(ours, Figure) or ours.peak_bytes is None:
        return Verdict("the peak is missing", size(most), None)
    return Verdict(f"peak {size(ours.peak_bytes)}", size(most), ours.peak_bytes <= most)


def nothing_lost(figures: Figures) -> Verdict:
    ours = figures[OURS]
    if not isinstance(ours, Figure) or ours.lost_samples is None:
        return Verdict("the losses are missing", "none", None)
    return Verdict(f"{ours.lost_samples:,} samples lost", "none", ours.lost_samples == 0)
