"""The library's event sets and regions, beside PAPI and the bare system calls."""

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from harness.measure import OURS, Command, Figure, Figures, NoFigure, interleave, run
from harness.peers import conda_prefix
from harness.setting import PROGRAMS, SOURCE, Setting
from harness.table import Row, Verdict, near_floor, seconds, times_better

sys.path.append(str(SOURCE / "scripts"))
from tools import guest_image
from tools.machines import ARM64

FLOOR = "system calls (floor)"
PAPIS = ["PAPI 7.0", "PAPI 7.2"]
OUR_PAPI = "pevkit's libpapi"


def compile_driver(program: Path, contender: str, flags: Command, compiler: str = "cc") -> Path:
    program.parent.mkdir(exist_ok=True)
    run([compiler, "-O2", "-o", program, PROGRAMS / "counting/driver.c",
         PROGRAMS / f"counting/with_{contender}.c", *flags])
    return program


def linking(include: Path, folder: Path, library: str) -> Command:
    return [f"-I{include}", f"-L{folder}", f"-Wl,-rpath,{folder}", f"-l{library}"]


@cache
def driver(setting: Setting, name: str) -> Path:
    program = setting.build / "bench-inputs" / re.sub(r"\W+", "-", name)
    if name == OURS:
        return compile_driver(program, "pevkit", linking(SOURCE / "include", setting.build, "pevkit"))
    if name == FLOOR:
        return compile_driver(program, "system_calls", [])
    if name == OUR_PAPI:
        return compile_driver(program, "papi", [f"-Wl,-rpath,{setting.build}/papi", "-lpapi"])
    if name == "PAPI 7.0":
        return compile_driver(program, "papi", ["-lpapi"])
    prefix = conda_prefix()
    return compile_driver(program, "papi", linking(prefix / "include", prefix / "lib", "papi"))


def figure_in(output: str) -> Figure:
    if found := re.search(r"^figure (\S+)", output, re.MULTILINE):
        return Figure(float(found[1]))
    raise NoFigure(output.strip()[-200:])


def time_each(setting: Setting, operation: str, runs: int) -> Figures:
    def measure(name: str) -> Figure:
        return figure_in(run([driver(setting, name), operation], capture=True))

    return interleave({name: partial(measure, name) for name in (OURS, OUR_PAPI, *PAPIS, FLOOR)},
                      setting.amount(runs, small=1))


def through_papi(figures: Figures, factor: float, peers: list[str] = PAPIS) -> Verdict:
    verdict = times_better({**figures, OURS: figures[OUR_PAPI]}, peers, factor)
    return replace(verdict, result=f"through PAPI's calls, {verdict.result}")


def start_stop(setting: Setting) -> Row:
    figures = time_each(setting, "start-stop", 5)
    return Row("start and stop a set of 4 software events", seconds, figures,
               [times_better(figures, PAPIS, 2), through_papi(figures, 2)])


def read(setting: Setting) -> Row:
    figures = time_each(setting, "read", 9)
    return Row("read that set", seconds, figures,
               [near_floor(figures, [FLOOR], 5), through_papi(figures, 1)])


def region(setting: Setting) -> Row:
    figures = time_each(setting, "region", 5)
    return Row("enter and leave a named region", seconds, figures,
               [near_floor(figures, [FLOOR], 10)])


def first_event(setting: Setting) -> Row:
    figures = time_each(setting, "first", 21)
    return Row("from nothing to a running set", seconds, figures,
               [times_better(figures, PAPIS, 5), through_papi(figures, 5)])


def hardware_read(setting: Setting) -> Row:
    def in_guest(contender: str, flags: Callable[[], Command], folder: str,
                 *packages: str) -> Figure:
        program = compile_driver(setting.build / f"bench-inputs/arm64-{contender}", contender,
                                 [*flags(), "-Wl,--allow-shlib-undefined"], f"{ARM64.triple}-gcc")
        inside = program.relative_to(SOURCE)
        return figure_in(run([
            SOURCE / "scripts/guest", "shell", "arm64", "--file", inside,
            *(f"--package={package}" for package in packages),
            "echo 1 >/proc/sys/kernel/perf_user_access; "
            f"LD_LIBRARY_PATH={folder} /pevkit/source/{inside} hardware-read",
        ], capture=True, limit=600))

    def with_pevkit() -> Command:
        return linking(SOURCE / "include", guest_image.build(ARM64, [], setting.build), "pevkit")

    def with_papi() -> Command:
        root = ARM64.archive.unpack(["libpapi-dev", "libpapi7.0"], dependencies=False)
        return linking(root / "usr/include", root / "usr/lib" / ARM64.triple, "papi")

    run([SOURCE / "scripts/install-packages", "test", "guests"], limit=600)
    figures = interleave({
        OURS: lambda: in_guest("pevkit", with_pevkit, "/pevkit/build"),
        OUR_PAPI: lambda: in_guest("papi", with_papi, "/pevkit/build/papi"),
        "PAPI 7.0": lambda: in_guest("papi", with_papi, "/usr/lib", "libpapi7.0"),
    }, 1)
    ours = figures[OURS]
    verdict = (Verdict(f"{ours.value:.0f} instructions", "60", ours.value <= 60)
               if isinstance(ours, Figure) else Verdict("a figure is missing", "60", None))
    return Row("read a hardware counter in the arm64 guest, in user instructions",
               lambda count: f"{count:.0f}", figures,
               [verdict, through_papi(figures, 1, ["PAPI 7.0"])])


ROWS = {
    "start-stop": start_stop,
    "read": read,
    "region": region,
    "first-event": first_event,
    "hardware-read": hardware_read,
}
