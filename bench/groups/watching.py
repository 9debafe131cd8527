"""The cost of a watchpoint hit, beside gdb."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.measure import OURS, Figure, NoFigure, interleave, run, time_of
from harness.setting import PROGRAMS, Setting
from harness.table import Row, nothing_lost, seconds, times_better

GDB = "gdb"


def time_per_hit(run_with: Callable[[int], float], hits: int) -> float:
    """From start to exit, less a run without hits, so that start-up counts for neither tool."""
    return (run_with(hits) - run_with(0)) / hits


def pevkit_figure(setting: Setting, program: Path, options: list[str], hits: int) -> Figure:
    results = []

    def run_with(count: int) -> float:
        taken = time_of([setting.pevkit, "watch", *options, "--format", "json", "-o", "hits.json",
                         "--", program, str(count)])
        results.append(json.loads(Path("hits.json").read_text()))
        if (counted := results[-1]["watches"][0]["hits"]) != count:
            raise NoFigure(f"counted {counted} hits of {count}")
        return taken.value

    return Figure(time_per_hit(run_with, hits), lost_samples=results[0]["lost"])


def gdb_figure(program: Path, expression: str, at_each_hit: list[str], hits: int) -> Figure:
    script = ["break main", "run", f"watch {expression}", "commands", *at_each_hit, "continue",
              "end", "continue"]
    Path("script.gdb").write_text("\n".join(script) + "\n")

    def run_with(count: int) -> float:
        return time_of([GDB, "-nx", "-batch", "-x", "script.gdb", "--args", program,
                        str(count)]).value

    return Figure(time_per_hit(run_with, hits))


def compare(setting: Setting, work: str, options: list[str], target: float, *,
            wide: bool = False) -> Row:
    program = Path("watched_writes").absolute()
    run(["cc", "-O2", "-g", *(["-DWIDE"] if wide else []), "-o", program,
         PROGRAMS / "watched_writes.c"])
    figures = interleave({
        OURS: partial(pevkit_figure, setting, program, [*options, "counter"],
                      setting.amount(50_000, small=2_000)),
        GDB: partial(gdb_figure, program, "counter", ["backtrace"],
                     setting.amount(600, small=100) if wide else setting.amount(3_000, small=300)),
    }, setting.amount(5, small=1))
    return Row(work, seconds, figures, [times_better(figures, [GDB], target), nothing_lost(figures)])


def hit(setting: Setting) -> Row:
    return compare(setting, "a watchpoint hit with its stack", [], 20)


def hit_with_values(setting: Setting) -> Row:
    return compare(setting, "the same with old and new value", ["--values"], 8)


def hit_in_wide_range(setting: Setting) -> Row:
    return compare(setting, "a write in a 512-byte watch", [], 20, wide=True)


ROWS = {"watch-hit": hit, "watch-values": hit_with_values, "watch-range": hit_in_wide_range}
