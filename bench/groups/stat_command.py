"""The stat command, beside perf's."""

import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from harness.measure import OURS, Command, Figure, Measurement, interleave, run
from harness.peers import perfs
from harness.setting import Setting
from harness.table import Row, seconds, times_better

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
BATCH = 50


def time_in_batch(prefix: Command, command: Command) -> Figure:
    """A shell repeats it, since starting a process from here takes as long as the command does."""
    loop = f'n={BATCH}; while [ $((n -= 1)) -ge 0 ]; do "$@" || exit; done'
    start = time.monotonic()
    run([*prefix, "sh", "-c", loop, "sh", *command])
    return Figure((time.monotonic() - start) / BATCH)


def stat_true_row(setting: Setting, work: str, prefix: Command, pevkit: Path) -> Row:
    peers: dict[str, Measurement] = {name: partial(time_in_batch, prefix, [program, "stat", "true"])
                                     for name, program in perfs().items()}
    figures = interleave({
        OURS: partial(time_in_batch, prefix, [pevkit, "stat", "true"]),
        **peers,
        "true (floor)": partial(time_in_batch, prefix, ["/bin/true"]),
    }, setting.amount(5, small=1))
    return Row(f"{work}, in batches of {BATCH}", seconds, figures,
               [times_better(figures, list(peers), 3)])


def stat_true(setting: Setting) -> Row:
    return stat_true_row(setting, "`stat true`", [], setting.pevkit)


def stat_true_unprivileged(setting: Setting) -> Row:
    work = "`stat true` without privilege"
    if os.geteuid():
        return stat_true_row(setting, work, [], setting.pevkit)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        return stat_true_row(setting, work, AS_NOBODY, Path(shutil.copy(setting.pevkit, folder)))


ROWS = {
    "stat-true": stat_true,
    "stat-true-unprivileged": stat_true_unprivileged,
}
