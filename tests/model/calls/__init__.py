"""What the task files and their modules do to the world. A new job adds a file, and imports it here."""

from . import (  # noqa: F401
    clients,
    etcd,
    floating,
    joining,
    leaving,
    lock,
    maintaining,
    mending,
    rolling,
    service,
    upgrading,
)
from .registry import Failed, Part, perform, split

__all__ = ["Failed", "Part", "perform", "split"]
