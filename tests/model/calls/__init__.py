"""What the task files and their modules do to the world. A new job adds a file, and imports it here."""

from . import etcd, joining, leaving, lock, service
from .registry import Failed, Part, perform, split

__all__ = ["Failed", "Part", "etcd", "joining", "leaving", "lock", "perform", "service", "split"]
