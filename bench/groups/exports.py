"""Each export beside the folded one, and how soon the page opens, for a million of CPython's samples."""

import os
import re
from functools import partial
from pathlib import Path

from groups.profiling import PYTHON, python_work
from harness.measure import OURS, Figure, NoFigure, interleave, run, time_and_memory_of
from harness.setting import Setting
from harness.table import Row, Verdict, seconds

FORMATS = ["svg", "html", "pprof", "firefox", "trace"]
RATE = 20_000


def recording(setting: Setting) -> tuple[Path, str]:
    cpus = len(os.sched_getaffinity(0))
    work = python_work("seconds", setting.amount(1_050_000, small=10_000) / RATE / cpus, cpus)
    path = setting.cached_input(
        f"many-samples-{PYTHON.stat().st_mtime:.0f}.data",
        lambda path: run([setting.pevkit, "record", "-F", str(RATE), "-o", path, *work], limit=300))
    totals = run([setting.pevkit, "report", "--stats", "-i", path], capture=True)
    return path, f"{int(re.findall(r'SAMPLE events: *([0-9]+)', totals)[0]):,} samples"


def exports(setting: Setting) -> Row:
    path, description = recording(setting)
    figures = interleave({
        name: partial(time_and_memory_of, [setting.pevkit, "report", "--format", name, "-i", path])
        for name in ["folded", *FORMATS]
    }, setting.amount(3, small=1))
    times = {name: figure.value for name, figure in figures.items() if isinstance(figure, Figure)}
    slowest = max(times, key=times.__getitem__, default="")
    verdict = Verdict("a figure is missing", "2×", None)
    if len(times) == len(figures):
        ratio = times[slowest] / times["folded"]
        verdict = Verdict(f"{slowest} takes {ratio:.1f}× as long as folded", "2×", ratio <= 2)
    return Row(f"each export of {description}", seconds, figures, [verdict])


def page_opens(setting: Setting) -> Row:
    path, description = recording(setting)
    page = Path("page.html").resolve()
    run([setting.pevkit, "report", "--format", "html", "-i", path, "-o", page])
    with page.open("a") as file:
        file.write("<script>document.documentElement.replaceChildren("
                   "`drawn after ${performance.now()}`)</script>")

    def measure() -> Figure:
        shown = run(["chromium", "--headless", *([] if os.geteuid() else ["--no-sandbox"]),
                     "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                     "--disable-background-networking", "--disable-component-update",
                     "--user-data-dir=browser", "--window-size=1600,1000", "--dump-dom",
                     page.as_uri()], capture=True)
        if found := re.search(r"drawn after ([0-9.]+)", shown):
            return Figure(float(found[1]) / 1000)
        raise NoFigure("the page's scripts did not finish")

    figures = interleave({OURS: measure}, setting.amount(5, small=1))
    ours = figures[OURS]
    verdict = (Verdict(seconds(ours.value), "1 s", ours.value <= 1) if isinstance(ours, Figure)
               else Verdict("a figure is missing", "1 s", None))
    return Row(f"from navigation to a drawn page of {description}", seconds, figures, [verdict])


ROWS = {"exports": exports, "page-opens": page_opens}
