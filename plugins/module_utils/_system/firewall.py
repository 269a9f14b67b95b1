"""Port blocks: refusing other hosts' new connections to one port, for a bounded time."""

from __future__ import annotations

import contextlib
import re
import shlex
import time
from typing import ContextManager, Iterator, NamedTuple

from .._contract.errors import QuorateError
from . import process
from .command import find_program, run
from .keeper import keeping

_LABEL = "quorate-port-block-"
_OURS = re.compile(rf'(?m)^-A (INPUT .*--dport (\d+) .*--comment "?({_LABEL}\d+).*)$')


class _Rule(NamedTuple):
    program: str
    text: str
    port: int
    label: str


def refusing(address: str, port: int, seconds: float) -> ContextManager[bool]:
    """Yields whether the rule is in place: a host may have no iptables."""
    program = find_program("ip6tables" if ":" in address else "iptables")
    if not program:
        return contextlib.nullcontext(False)
    label = f"-m comment --comment {_LABEL}{time.time_ns()}"
    rule = f"INPUT ! -i lo -p tcp --dport {port} --syn {label} -j REJECT --reject-with tcp-reset".split()
    return keeping(
        do=[program, "-w", "2", "-I", *rule], undo=[program, "-w", "30", "-D", *rule], seconds=seconds
    )


def blocked_ports() -> list[int]:
    """Those whose rule has outlived its keeper."""
    return sorted({rule.port for rule in _orphans()})


def sweep() -> bool:
    orphans = _orphans()
    for rule in orphans:
        run(rule.program, "-w", "30", "-D", *shlex.split(rule.text))
    return bool(orphans)


def _orphans() -> set[_Rule]:
    """The second listing leaves out a rule whose keeper has just ended in good order."""
    rules = set(_rules())
    keepers = " ".join(each.argv[-1] for each in process.find("sh")) if rules else ""
    orphans = {rule for rule in rules if rule.label not in keepers}
    return orphans and orphans & set(_rules())


def _rules() -> Iterator[_Rule]:
    for program in ("iptables", "ip6tables"):
        # Where the program is missing or the kernel has no such table, no rule was made either.
        with contextlib.suppress(QuorateError):
            for text, port, label in _OURS.findall(run(program, "-w", "2", "-S", "INPUT", timeout=10)):
                yield _Rule(program, text, int(port), label)
