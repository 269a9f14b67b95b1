"""Calls, cut into the parts between which a fault can strike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from plugins.plugin_utils._steps import Call

from ..world import World

# Takes the world, the machine that it runs on, and the call's parameters by name.
Handler = Callable[..., None]
_HANDLERS: dict[str, list[tuple[Handler, str]]] = {}


class Failed(Exception):
    """A module refused or timed out."""


@dataclass(frozen=True)
class Part:
    call: Call
    handler: Handler
    # Empty for the controller.
    host: str

    @cached_property
    def key(self) -> str:
        return repr(self.call)

    def __str__(self) -> str:
        return f"{self.handler.__name__} on {self.host or 'the controller'}"


def handles(name: str, on: str = "host") -> Callable[[Handler], Handler]:
    """Register the next part of `role/file` or `role/file:action`. `on` is the argument with its host."""

    def register(handler: Handler) -> Handler:
        _HANDLERS.setdefault(name, []).append((handler, on))
        return handler

    return register


def split(threads: Iterable[Sequence[Call]]) -> tuple[Part, ...]:
    return tuple(
        Part(call, handler, {"host": call.host, **call.args}[on] if on else "")
        for thread in threads
        for call in thread
        for handler, on in _HANDLERS[":".join(filter(None, (call.tasks, call.args.get("action"))))]
    )


def perform(world: World, part: Part) -> None:
    given = part.call.args
    args: Any = {**given["params"], **given.get("secrets", {})} if "action" in given else given
    machine = world.machines[part.host] if part.host else None
    require(not machine or (machine.up and machine.ssh), f"{part.host} is unreachable")
    try:
        part.handler(world, machine, **args)
    finally:
        world.elect()


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failed(otherwise)


def require_api(world: World, machine: object) -> None:
    require(any(world.machines[name] is machine for name in world.serving), "its API server does not serve")
