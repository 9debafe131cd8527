"""Runs commands, and takes medians of interleaved runs."""

import os
import shlex
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

OURS = "pevkit"
TIME_LIMIT_SECONDS = 60
# Once a peer's runs have taken this long, more of them would not change the verdict.
PEER_BUDGET_SECONDS = 20

Command = Sequence[str | Path]


class NoFigure(Exception):
    """Says why something could not be measured."""


@dataclass(frozen=True)
class Figure:
    value: float
    peak_bytes: int | None = None
    lost_samples: int | None = None
    runs: int = 1
    statistic: str = "median"


Measurement = Callable[[], Figure]
Figures = dict[str, Figure | NoFigure]


def run(command: Command, *, capture: bool = False, limit: float = TIME_LIMIT_SECONDS) -> str:
    """Runs a command to its end. Its output is discarded unless captured."""
    line = shlex.join(map(str, command))
    output = subprocess.PIPE if capture else subprocess.DEVNULL
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output,
                                   stderr=subprocess.PIPE, errors="replace", start_new_session=True)
    except OSError as error:
        raise NoFigure(f"cannot start {command[0]}: {error.strerror}") from None
    try:
        printed, complaints = process.communicate(timeout=limit)
    except subprocess.TimeoutExpired:
        raise NoFigure(f"stopped after {limit:.0f} s") from None
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if process.returncode != 0:
        raise NoFigure(f"`{line}` ended with {process.returncode}: {complaints.strip()[-400:]}")
    return printed or ""


def time_of(command: Command) -> Figure:
    start = time.monotonic()
    run(command)
    return Figure(time.monotonic() - start)


def time_and_memory_of(command: Command) -> Figure:
    """The memory is the peak resident size of the command's largest process."""
    # A child of this interpreter would start with the interpreter's peak as its own.
    with tempfile.NamedTemporaryFile("r") as usage:
        figure = time_of(["/usr/bin/time", "-f", "%M", "-o", usage.name, *command])
        return replace(figure, peak_bytes=int(usage.read()) * 1024)


def summarise(figures: list[Figure], is_close: bool) -> Figure:
    """The typical value, the highest peak, and every lost sample."""
    values = sorted(figure.value for figure in figures)
    peaks = [figure.peak_bytes for figure in figures if figure.peak_bytes is not None]
    losses = [figure.lost_samples for figure in figures if figure.lost_samples is not None]
    return Figure(values[len(values) // 4] if is_close else statistics.median(values),
                  max(peaks, default=None), sum(losses) if losses else None, len(figures),
                  "lower quartile" if is_close else "median")


def interleave(contenders: Mapping[str, Measurement], runs: int,
               is_close: bool = False) -> Figures:
    """Measures each in turn, again and again, so that a change in load hits them all alike.

    Where a few percent decide, every peer gets all the runs, and the lower quartile is taken: on a
    shared host, half the runs may be slowed by far more than that.
    """
    taken: dict[str, list[Figure]] = {name: [] for name in contenders}
    spent = dict.fromkeys(contenders, 0.0)
    failures: dict[str, NoFigure] = {}
    for _ in range(runs):
        for name, measure in contenders.items():
            is_spent = name != OURS and spent[name] > PEER_BUDGET_SECONDS
            if name in failures or (is_spent and not is_close):
                continue
            start = time.monotonic()
            try:
                taken[name].append(measure())
            except NoFigure as failure:
                failures[name] = failure
            spent[name] += time.monotonic() - start
    return {name: failures.get(name) or summarise(taken[name], is_close) for name in contenders}
