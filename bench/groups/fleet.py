"""Merging the recordings of many ranks, and the pprof export."""

import os
import shutil
from functools import partial
from pathlib import Path

from groups.profiling import PYTHON, python_work
from harness.measure import OURS, Command, interleave, run, time_and_memory_of, time_of
from harness.setting import Setting
from harness.table import Row, near_floor, seconds, times_better

DISTINCT_RANKS = 10


def recording(setting: Setting, rank: int, duration: float) -> Path:
    def make(path: Path) -> None:
        run(["env", f"PMI_RANK={rank}", setting.pevkit, "record", "-o", "rank%r",
             *python_work("seconds", duration)])
        shutil.move(f"rank{rank}", path)

    return setting.cached_input(f"rank-{rank}-{duration}-{PYTHON.stat().st_mtime:.0f}.data", make)


def merge(setting: Setting) -> Row:
    count = setting.amount(1000, small=20)
    ranks = [recording(setting, rank, setting.amount(1.0, small=0.05))
             for rank in range(setting.amount(DISTINCT_RANKS, small=2))]
    folder = Path("ranks")
    folder.mkdir()
    for index in range(count):
        (folder / f"perf.data.{index}").symlink_to(ranks[index % len(ranks)])
    report: Command = [setting.pevkit, "report", folder]
    single = "pevkit, one thread"
    figures = interleave({
        OURS: partial(time_and_memory_of, report),
        single: partial(time_and_memory_of, [*report, "--num-threads", "1"]),
    }, setting.amount(3, small=1))
    return Row(f"a report on {count:,} recordings of CPython ({len(ranks)} distinct), with inlines, "
               f"on {len(os.sched_getaffinity(0))} CPUs", seconds, figures,
               [times_better(figures, [single], 1)])


def pprof(setting: Setting) -> Row:
    path = recording(setting, 0, setting.amount(10.0, small=0.05))
    export: Command = [setting.pevkit, "report", "-i", path, "-o", "export", "--format"]
    folded = "pevkit, folded"
    figures = interleave({
        OURS: partial(time_of, [*export, "pprof"]),
        folded: partial(time_of, [*export, "folded"]),
    }, setting.amount(7, small=1))
    return Row("the pprof export of CPython, with inlines and lines", seconds, figures,
               [near_floor(figures, [folded], 100)])


ROWS = {
    "merge": merge,
    "pprof": pprof,
}
