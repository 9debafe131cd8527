"""The stat command, beside perf's."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from harness.measure import OURS, Command, Measurement, interleave, time_of
from harness.peers import perfs
from harness.setting import Setting
from harness.table import Row, seconds, times_better

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def stat_true_row(setting: Setting, work: str, prefix: Command, pevkit: Path) -> Row:
    peers: dict[str, Measurement] = {name: partial(time_of, [*prefix, program, "stat", "true"])
                                     for name, program in perfs().items()}
    figures = interleave({
        OURS: partial(time_of, [*prefix, pevkit, "stat", "true"]),
        **peers,
        "true (floor)": partial(time_of, [*prefix, "true"]),
    }, setting.amount(101, small=1))
    return Row(work, seconds, figures, [times_better(figures, list(peers), 3)])


def stat_true(setting: Setting) -> Row:
    return stat_true_row(setting, "`stat true`", [], setting.pevkit)


def stat_true_unprivileged(setting: Setting) -> Row:
    work = "`stat true` without privilege"
    if os.geteuid():
        return stat_true_row(setting, work, [], setting.pevkit)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        return stat_true_row(setting, f"{work}; each figure includes setpriv", AS_NOBODY,
                             Path(shutil.copy(setting.pevkit, folder)))


ROWS = {
    "stat-true": stat_true,
    "stat-true-unprivileged": stat_true_unprivileged,
}
