"""Recording the scheduler, on two processes that pass a token 400,000 times on one CPU."""

import json
import os
import time
from dataclasses import replace
from functools import cache, partial

from groups.profiling import (RECORDING, TUNED, each_perf, lost_samples, perf, record_anew,
                              work_times)
from harness.measure import OURS, Command, Figure, NoFigure, interleave, run
from harness.setting import PROGRAMS, Setting
from harness.table import Row, near_floor, nothing_lost, seconds, size, times_better

FLOOR_EVENTS = ["-a", "-m", "4M", "-e", "sched:sched_switch,sched:sched_waking"]


def switches(setting: Setting) -> int:
    return setting.amount(400_000, small=4_000)


@cache
def work(setting: Setting) -> Command:
    if os.geteuid():
        raise NoFigure("perf needs root for the scheduler's tracepoints")
    program = setting.build / "bench-inputs/pass_token"
    program.parent.mkdir(exist_ok=True)
    run(["cc", "-O2", "-D_GNU_SOURCE", "-o", program, PROGRAMS / "pass_token.c"])
    return ["--", program, str(switches(setting))]


def our_record(setting: Setting) -> Command:
    return [setting.pevkit, "sched", "record", *work(setting)]


def perf_sched_record(setting: Setting, program: str) -> Command:
    return perf(program, "sched", "record", *work(setting))


def own_time(command: Command) -> float:
    record_anew(command)
    start, end = work_times()
    return end - start


def added_time(setting: Setting) -> Row:
    def measure(command: Command, reader: str | None) -> Figure:
        # A tracepoint that is still being closed would slow the next run.
        time.sleep(0.3)
        taken = own_time(command)
        if reader:
            return Figure(taken, lost_samples=lost_samples(reader))
        result = run([setting.pevkit, "sched", "latency", "--format", "json"], capture=True)
        return Figure(taken, lost_samples=json.loads(result)["summary"]["lost"])

    def time_alone() -> Figure:
        time.sleep(0.3)
        return Figure(own_time(work(setting)[1:]))

    floors = each_perf(", two events (floor)", lambda program: measure(
        perf(program, "record", *TUNED, *FLOOR_EVENTS, *work(setting)), program))
    figures = interleave({
        OURS: partial(measure, our_record(setting), None),
        **floors,
        **each_perf(" sched", lambda program: measure(perf_sched_record(setting, program), program)),
        "alone": time_alone,
    }, setting.amount(13, small=1), is_close=True)
    alone = figures.pop("alone")
    if isinstance(alone, NoFigure):
        raise alone
    for name, figure in figures.items():
        if isinstance(figure, Figure):
            figures[name] = replace(figure, value=figure.value - alone.value)
    return Row(f"time added to {switches(setting):,} switches", seconds, figures,
               [near_floor(figures, list(floors), 10), nothing_lost(figures)])


def recording_size(setting: Setting) -> Row:
    def measure(command: Command) -> Figure:
        record_anew(command)
        return Figure(RECORDING.stat().st_size)

    peers = each_perf("", lambda program: measure(perf_sched_record(setting, program)))
    figures = interleave({OURS: partial(measure, our_record(setting)), **peers}, 1)
    return Row(f"the size of a recording of {switches(setting):,} switches", size, figures,
               [times_better(figures, list(peers), 10)])


def exit_to_table(setting: Setting) -> Row:
    def measure(record: Command, latency: Command) -> Figure:
        record_anew(record)
        run(latency)
        return Figure(time.monotonic() - work_times()[1])

    peers = each_perf("", lambda program: measure(perf_sched_record(setting, program),
                                                  perf(program, "sched", "latency")))
    ours = partial(measure, our_record(setting), [setting.pevkit, "sched", "latency"])
    figures = interleave({OURS: ours, **peers}, setting.amount(3, small=1))
    return Row(f"from the end of {switches(setting):,} switches to the latency table", seconds,
               figures, [times_better(figures, list(peers), 4)])


ROWS = {
    "sched-overhead": added_time,
    "sched-size": recording_size,
    "sched-table": exit_to_table,
}
