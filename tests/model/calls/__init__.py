"""What the task files and their modules do to the world. A new job adds a file, and imports it here."""

from . import clients, etcd, floating, joining, leaving, lock, mending, rolling, service, upgrading  # noqa: F401
from .registry import Failed, Part, perform, split

__all__ = ["Failed", "Part", "perform", "split"]
