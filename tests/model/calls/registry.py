"""Calls, cut into the parts between which a fault can strike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from plugins.plugin_utils._plan.flows import Call

from ..world import World

T = TypeVar("T")
# Takes the world, the machine that it runs on, and the operation.
Handler = Callable[[World, Any, T], None]
_HANDLERS: dict[type, list[tuple[Handler[Any], Callable[[Any], str] | None, Callable[[Any], object]]]] = {}


class Failed(Exception):
    """A module refused or timed out."""


@dataclass(frozen=True)
class Part:
    call: Call
    handler: Handler[Any]
    # Empty for the controller.
    host: str

    @cached_property
    def key(self) -> str:
        return repr(self.call)

    def __str__(self) -> str:
        return f"{self.handler.__name__} on {self.host or 'the controller'}"


def handles(
    kind: type[T], on: Callable[[T], str] | None = None, only_if: Callable[[T], object] = bool
) -> Callable[[Handler[T]], Any]:
    """Register the next part of an operation. `on` gives its host, if that is not the call's."""

    def register(handler: Handler[T]) -> Handler[T]:
        _HANDLERS.setdefault(kind, []).append((handler, on, only_if))
        return handler

    return register


def split(sequences: Iterable[Sequence[Call]]) -> tuple[Part, ...]:
    return tuple(
        Part(call, handler, on(call.operation) if on else call.host)
        for sequence in sequences
        for call in sequence
        for handler, on, only_if in _HANDLERS[type(call.operation)]
        if only_if(call.operation)
    )


def perform(world: World, part: Part) -> None:
    machine = world.machines[part.host] if part.host else None
    require(not machine or (machine.up and machine.ssh), f"{part.host} is unreachable")
    try:
        part.handler(world, machine, part.call.operation)
    finally:
        world.elect()


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failed(otherwise)


def require_api(world: World, machine: object) -> None:
    require(any(world.machines[name] is machine for name in world.serving), "its API server does not serve")
