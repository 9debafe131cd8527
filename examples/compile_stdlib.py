"""The work that `make demo` profiles: CPython parses and compiles its standard library."""

import ast
import sysconfig
from pathlib import Path

for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
    compile(ast.parse(path.read_bytes()), str(path), "exec")
