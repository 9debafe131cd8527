"""Counts test cases from what their programs printed."""

import re
from dataclasses import dataclass, field

CASE_START = re.compile(r"\[ RUN      \] (\S+)\n")
SKIP_REASON = re.compile(r"skipped: (.*)")


@dataclass
class Results:
    passed: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # name to output
    skips: dict[str, str] = field(default_factory=dict)  # name to reason

    def add_program(self, program: str, output: str, fault: str | None) -> None:
        """Adds a cmocka program. `fault` says how it ended, unless that was with status 0."""
        failures_before = len(self.failures)
        _, *pieces = CASE_START.split(output)
        for case, text in zip(pieces[::2], pieces[1::2]):
            self._add_case(program, case, text, fault)
        if len(self.failures) > failures_before:
            return
        if fault:
            self.failures[program] = f"{output[-8000:]}\n({fault})"
        elif not pieces:
            self.failures[program] = f"{output}\n(it ran no test case)"

    def _add_case(self, program: str, case: str, text: str, fault: str | None) -> None:
        name = f"{program}: {case}"
        text = text.partition("[==========]")[0]
        if f"[  FAILED  ] {case}\n" in text or "[  ERROR   ]" in text:
            self.failures[name] = text
        elif f"[  SKIPPED ] {case}\n" in text:
            if reason := SKIP_REASON.search(text):
                self.skips[name] = reason[1]
            else:
                self.failures[name] = f"{text}\n(it skipped without a reason)"
        elif f"[       OK ] {case}\n" in text:
            self.passed += 1
        else:
            self.failures[name] = f"{text}\n(the program ended here: {fault or 'status 0'})"

    def report(self) -> int:
        """Prints the skips, the failures and the totals. Returns an exit status."""
        for reason in sorted(set(self.skips.values())):
            print(f"\nSkipped because {reason}:")
            print("\n".join(f"    {name}" for name in self.skips if self.skips[name] == reason))
        for name, output in self.failures.items():
            print(f"\nFAILED {name}\n{output.strip()}")
        print(f"\n{self.passed} passed, {len(self.failures)} failed, {len(self.skips)} skipped")
        return 1 if self.failures or not (self.passed or self.skips) else 0
