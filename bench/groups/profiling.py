"""Recording and reporting, on Debian's CPython, which has no frame pointers, at 4 kHz."""

import os
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.measure import (OURS, Command, Figure, Measurement, interleave, run,
                             time_and_memory_of, time_of)
from harness.peers import conda_prefix, perfs
from harness.setting import PROGRAMS, Setting
from harness.table import (Row, memory_within, near_floor, nothing_lost, seconds, size,
                           times_better)

PYTHON = Path("/usr/bin/python3")
RATE = ["-F", "4000"]
DWARF = ["--call-graph", "dwarf"]
# perf's quickest start and stop.
TUNED = ["-N", "-B", "--no-bpf-event"]
RECORDING = Path("perf.data")


def python_work(unit: str, amount: float, processes: int = 1) -> Command:
    return ["--", PYTHON, PROGRAMS / "python_work.py", unit, str(amount), str(processes)]


def work_times() -> tuple[float, float]:
    start, end = map(float, Path("times").read_text().split())
    return start, end


def perf(program: str, *arguments: str | Path) -> Command:
    """Keeps perf's cache of binaries out of the user's home."""
    return [program, "--buildid-dir", Path("build-ids").resolve(), *arguments]


def perf_record(program: str, *arguments: str | Path) -> Command:
    # Recent kernels refuse an unprivileged user's call chains otherwise.
    return perf(program, "record", *(["--user-callchains"] if os.geteuid() else []), *arguments)


def each_perf(label: str, measure: Callable[[str], Figure]) -> dict[str, Measurement]:
    return {name + label: partial(measure, program) for name, program in perfs().items()}


def record_anew(command: Command) -> Figure:
    RECORDING.unlink(missing_ok=True)
    return time_of(command)


def raw_recording(setting: Setting) -> tuple[Path, str]:
    """Returns perf's recording with its stack copies, and a description of it."""
    work = python_work("seconds", setting.amount(27.5, small=0.25))
    # An upgrade of the interpreter would leave an older recording without names.
    path = setting.cached_input(
        f"raw-stacks-{PYTHON.stat().st_mtime:.0f}.data",
        lambda path: run(perf_record("perf", "-N", *RATE, *DWARF, "-o", path, *work), limit=300))
    # This also brings the file into the page cache.
    totals = run(perf("perf", "report", "--stats", "-i", path), capture=True)
    samples = int(re.findall(r"\bSAMPLE events: *(\d+)", totals)[0])
    return path, f"perf's raw DWARF recording ({samples:,} samples, {size(path.stat().st_size)})"


def raw_stacks(setting: Setting) -> Row:
    path, description = raw_recording(setting)
    source: Command = ["--no-inline", "-i", path]
    samply = "samply, without names"
    figures = interleave({
        OURS: lambda: time_and_memory_of([setting.pevkit, "report", "--format", "folded", *source]),
        samply: lambda: time_and_memory_of(
            [conda_prefix() / "bin/samply", "import", "--save-only", "-o", "samply.json", path]),
        **each_perf("", lambda program: time_and_memory_of(
            perf(program, "report", "--stdio", "--no-children", "-g", "folded", *source))),
        "cat (floor)": lambda: time_of(["cat", path]),
    }, setting.amount(3, small=1))
    return Row(f"{description} to named stacks, no inlines", seconds, figures,
               [times_better(figures, [samply], 3)])


def pevkit_call_graph(setting: Setting, path: Path) -> Command:
    return [setting.pevkit, "report", "-g", "caller", "-i", path]


def perf_call_graph(program: str, path: Path) -> Command:
    return perf(program, "report", "--stdio", "--inline", "-i", path)


def inlines(setting: Setting) -> Row:
    path, description = raw_recording(setting)
    peers = each_perf("", lambda program: time_and_memory_of(perf_call_graph(program, path)))
    ours = partial(time_and_memory_of, pevkit_call_graph(setting, path))
    figures = interleave({OURS: ours, **peers}, setting.amount(3, small=1))
    return Row(f"{description} to a call-graph report with inlines", seconds, figures,
               [times_better(figures, list(peers), 30), memory_within(figures, 200_000_000)])


def exit_to_report(setting: Setting) -> Row:
    duration = setting.amount(2, small=0.2)
    work = [*RATE, *python_work("seconds", duration)]

    def measure(record: Command, report: Command) -> Figure:
        record_anew(record)
        peak = time_and_memory_of(report).peak_bytes
        return Figure(time.monotonic() - work_times()[1], peak)

    peers = each_perf("", lambda program: measure(perf_record(program, *DWARF, *work),
                                                  perf_call_graph(program, RECORDING)))
    ours = partial(measure, [setting.pevkit, "record", *work],
                   pevkit_call_graph(setting, RECORDING))
    figures = interleave({OURS: ours, **peers}, setting.amount(3, small=1))
    return Row(f"from a {duration} s program's exit to that report", seconds, figures,
               [times_better(figures, list(peers), 15)])


def recording_size(setting: Setting) -> Row:
    duration = setting.amount(2, small=0.2)
    work = [*RATE, *python_work("seconds", duration)]

    def measure(record: Command) -> Figure:
        record_anew(record)
        return Figure(RECORDING.stat().st_size)

    peers = each_perf(" -z", lambda program: measure(perf_record(program, "-z", *DWARF, *work)))
    figures = interleave({
        OURS: lambda: measure([setting.pevkit, "record", *work]),
        **peers,
        **each_perf("", lambda program: measure(perf_record(program, *DWARF, *work))),
    }, 1)
    return Row(f"the size of a {duration} s program's recording", size, figures,
               [times_better(figures, list(peers), 10)])


def lost_samples(program: str) -> int:
    """Asks perf. Notes in the stream miss a final loss, and old kernels give no totals."""
    stream = run(perf(program, "script", "--show-lost-events", "-F", "tid", "-G"), capture=True)
    totals = run(perf(program, "report", "--stats"), capture=True)
    return max(sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", stream))),
               sum(map(int, re.findall(r"LOST_SAMPLES events: *(\d+) *\n", totals))))


def slowdown(setting: Setting) -> Row:
    cpus = len(os.sched_getaffinity(0))
    work = python_work("rounds", setting.amount(40, small=8), cpus)
    options = [*RATE, "-m", "1M", *work]

    def measure(command: Command, losses: Callable[[], int | None]) -> Figure:
        record_anew(command)
        start, end = work_times()
        return Figure(end - start, lost_samples=losses())

    def under_perf(stacks: str, program: str) -> Figure:
        return measure(perf_record(program, *TUNED, "--call-graph", stacks, *options),
                       partial(lost_samples, program))

    floors = each_perf(", frame pointers", partial(under_perf, "fp"))
    figures = interleave({
        OURS: lambda: measure([setting.pevkit, "record", *options], lambda: lost_samples("perf")),
        **floors,
        **each_perf(", DWARF", partial(under_perf, "dwarf")),
        "the kernel's copies, never read": lambda: measure(
            perf_record("perf", *TUNED, "--overwrite", "--call-graph", "dwarf,32768", *options),
            lambda: None),
        "not profiled": lambda: measure(work[1:], lambda: None),
    }, setting.amount(33, small=1), is_close=True)
    return Row(f"the profiled program's own time, on all {cpus} CPUs with 1 MB of ring each",
               seconds, figures, [near_floor(figures, list(floors), 3), nothing_lost(figures)])


def record_true(setting: Setting) -> Row:
    def under_perf(options: list[str], program: str) -> Figure:
        return record_anew(perf(program, "record", *options, "true"))

    peers = each_perf(", tuned", partial(under_perf, TUNED))
    figures = interleave({
        OURS: lambda: record_anew([setting.pevkit, "record", "--", "true"]),
        **peers,
        "true (floor)": lambda: time_of(["true"]),
    }, setting.amount(21, small=1))
    figures |= interleave(each_perf("", partial(under_perf, [])), setting.amount(3, small=1))
    return Row(f"`record true`; the tuned perf has {' '.join(TUNED)}", seconds, figures,
               [times_better(figures, list(peers), 4)])


ROWS = {
    "raw-stacks": raw_stacks,
    "inlines": inlines,
    "exit-to-report": exit_to_report,
    "recording-size": recording_size,
    "slowdown": slowdown,
    "record-true": record_true,
}
