"""python_work.py seconds|rounds AMOUNT [PROCESSES]: a mix of the standard library's work.

Writes the monotonic times at which the work started and ended to the file `times`.
"""

import ast
import difflib
import inspect
import json
import os
import re
import sys
import textwrap
import time
import zlib

TEXT = inspect.getsource(textwrap)


def one_round() -> None:
    tree = ast.parse(TEXT)
    compile(tree, "textwrap", "exec")
    lines = ast.unparse(tree).splitlines()
    list(difflib.unified_diff(TEXT.splitlines(), lines))
    words = sorted(re.findall(r"\w+", TEXT), key=str.lower)
    encoded = json.dumps([{"word": word, "length": len(word)} for word in words], indent=1)
    json.loads(zlib.decompress(zlib.compress(encoded.encode())))


def work(unit: str, amount: float) -> None:
    rounds = 0
    while (rounds if unit == "rounds" else time.process_time()) < amount:
        one_round()
        rounds += 1


def main() -> None:
    unit, amount = sys.argv[1], float(sys.argv[2])
    others = int(sys.argv[3]) - 1 if len(sys.argv) > 3 else 0
    start = time.monotonic()
    for _ in range(others):
        if os.fork() == 0:
            work(unit, amount)
            os._exit(0)
    work(unit, amount)
    for _ in range(others):
        os.wait()
    with open("times", "w") as times:
        print(start, time.monotonic(), file=times)
    # The interpreter's own shutdown would count as the profiler's.
    os._exit(0)


main()
