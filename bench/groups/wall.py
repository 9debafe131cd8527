"""Recording wall time while two threads pass a byte to and fro on one CPU."""

import json
from pathlib import Path

from harness.measure import OURS, Command, Figure, interleave, run
from harness.setting import SOURCE, Setting
from harness.table import Row, against, nothing_lost, seconds


def rally_time(output: str) -> float:
    """Each thread prints its name, its id and its life in nanoseconds."""
    return max(int(line.split()[2]) for line in output.splitlines()) / 1e9


def wall_switches(setting: Setting) -> Row:
    switches = setting.amount(400_000, small=20_000)
    program = Path("waiter").resolve()
    run(["cc", "-O2", "-D_GNU_SOURCE", "-pthread", "-o", program, SOURCE / "tests/wall/waiter.c"])
    work: Command = [program, "rally", str(switches // 2)]

    def recorded() -> Figure:
        output = run([setting.pevkit, "record", "--wall", "--", *work], capture=True)
        report = run([setting.pevkit, "report", "--no-inline", "--format", "json"], capture=True)
        return Figure(rally_time(output), lost_samples=json.loads(report)["lost"])

    alone = "the program alone"
    figures = interleave({
        OURS: recorded,
        alone: lambda: Figure(rally_time(run(work, capture=True))),
    }, setting.amount(5, small=1))
    doubled = against(figures, [alone], "at most 2×",
                      lambda share: (f"{share:.2f}× the time of", share <= 2))
    return Row(f"run time of {switches:,} switches under record --wall", seconds, figures,
               [doubled, nothing_lost(figures)])


ROWS = {"wall-switches": wall_switches}
