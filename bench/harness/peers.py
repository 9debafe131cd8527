"""The tools that pevkit is measured against."""

import os
import shutil
import sys
from functools import cache
from pathlib import Path

from harness.measure import NoFigure, run

CONDA_PREFIX = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pevkit/peers"
CONDA_PACKAGES = ("samply=0.13", "papi=7.2")


@cache
def perfs() -> dict[str, str]:
    """Returns the system's perf and the one that PERF names, by version."""
    found = {}
    for program in filter(None, ("perf", os.environ.get("PERF"))):
        version = run([program, "--version"], capture=True).split()[-1]
        found[f"perf {version}"] = program
    return found


@cache
def conda_prefix() -> Path:
    """Returns the folder that holds samply and the newer PAPI."""
    if not (CONDA_PREFIX / "bin/samply").exists():
        if not shutil.which("micromamba"):
            raise NoFigure("missing: it comes from conda-forge, and micromamba is not installed")
        print(f"Installing {' and '.join(CONDA_PACKAGES)} into {CONDA_PREFIX}", file=sys.stderr)
        run(["micromamba", "create", "--yes", "--prefix", CONDA_PREFIX, "--override-channels",
             "--channel", "conda-forge", *CONDA_PACKAGES], limit=600)
    return CONDA_PREFIX
