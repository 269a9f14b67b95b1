"""The `quorate_` variables that hold for a whole run."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ..module_utils._flags import Flags
from ..module_utils._host.installers.source import METHODS
from . import _values as values
from ._inventory import HOST_VARIABLES, OWN_GROUPS
from ._versions import Version

PREFIX = "quorate_"


def _setting(read: Callable[[Any], Any], default: Any) -> Any:
    # pylint: disable=invalid-field-call  # Only the body of Settings calls this.
    if isinstance(default, dict):
        return field(default_factory=dict, metadata={"read": read})
    return field(default=default, metadata={"read": read})


@dataclass(frozen=True)
class Settings:
    report: str = _setting(values.text, "")
    max_steps: int | None = _setting(values.count, None)
    expect_plan: str = _setting(values.text, "")
    timeout: float = _setting(values.positive_duration, 240.0)
    drain_timeout: float = _setting(values.positive_duration, 600.0)
    lock_ttl: float = _setting(values.positive_duration, 30.0)
    lb_settle: float = _setting(values.duration, 10.0)
    lb_hook_before: str = _setting(values.text, "")
    lb_hook_after: str = _setting(values.text, "")
    backup_dir: str = _setting(values.absolute_path, "/var/backups/quorate")

    remove_members: tuple[str, ...] = _setting(values.names, ())

    allow_outage: bool = _setting(values.boolean, False)
    kubeadm_patches: str = _setting(values.absolute_path, "/etc/kubernetes/patches")

    kube_version: tuple[Version, ...] = _setting(values.versions, ())
    etcd_version: tuple[Version, ...] = _setting(values.versions, ())
    keep_etcd: bool = _setting(values.boolean, False)
    hand_edits: str = _setting(values.one_of("stop", "keep", "drop"), "stop")
    allow_removed_apis: bool = _setting(values.boolean, False)
    worker_batch: str = _setting(values.batch, "1")

    apiserver_args: Flags = _setting(values.flags, {})
    controller_manager_args: Flags = _setting(values.flags, {})
    scheduler_args: Flags = _setting(values.flags, {})
    etcd_args: Flags = _setting(values.flags, {})
    apiserver_mounts: Mapping[str, Any] = _setting(values.mounts, {})
    controller_manager_mounts: Mapping[str, Any] = _setting(values.mounts, {})
    scheduler_mounts: Mapping[str, Any] = _setting(values.mounts, {})
    etcd_mounts: Mapping[str, Any] = _setting(values.mounts, {})
    files: Mapping[str, str | None] = _setting(values.files, {})
    graceful_shutdown: bool | None = _setting(values.boolean, None)
    components: tuple[str, ...] = _setting(values.components, ("kube-apiserver",))

    renew_within: float = _setting(values.duration_or_all, 30 * 86400.0)
    apiserver_names: tuple[str, ...] = _setting(values.certificate_names, ())

    prometheus_file: str = _setting(values.text, "")
    remediation_enabled: bool = _setting(values.boolean, False)
    remediation_after: float = _setting(values.duration, 300.0)
    remediation_max_retry: int | None = _setting(values.count, None)
    remediation_retry_period: float = _setting(values.duration, 0.0)
    remediation_min_healthy_period: float = _setting(values.duration, 3600.0)
    remediation_first_node: str = _setting(values.text, "")

    backup_keep: int = _setting(values.count, 7)
    backup_fetch_dir: str = _setting(values.text, "")
    backup_password: str = _setting(values.password, "")
    restore_from: str = _setting(values.restore_source, "")
    restore_confirm: str = _setting(values.text, "")
    restore_despite_quorum: bool = _setting(values.boolean, False)
    defrag_threshold: int = _setting(values.percentage, 25)

    install_method: str = _setting(values.one_of(*METHODS), "auto")
    install_directory: str = _setting(values.text, "")
    install_urls: Mapping[str, str] = _setting(values.mapping, {})
    install_checksums: Mapping[str, str] = _setting(values.mapping, {})
    package_repository: str = _setting(values.text, "")
    install_python_packages: bool = _setting(values.boolean, False)
    bin_dir: str = _setting(values.absolute_path, "/usr/local/bin")


VARIABLES = tuple(PREFIX + each.name for each in fields(Settings))
_KNOWN = {*VARIABLES, *(name for names in HOST_VARIABLES.values() for name in names)}
_MAY_BE_SECRET = (values.password, values.mapping, values.flags, values.files)


def read(given: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """The settings, and all that is wrong with them. Null and empty text mean the default."""
    found, problems = {}, []
    for each in fields(Settings):
        value = given.get(PREFIX + each.name)
        if value is None or value == "":
            continue
        try:
            found[each.name] = each.metadata["read"](value)
        except ValueError as error:
            # A structure may hold a key, and so may text that was meant as one.
            hidden = isinstance(value, Mapping | list) or each.metadata["read"] in _MAY_BE_SECRET
            shown = "" if hidden or len(str(value)) > 40 else f" ({value!r})"
            problems.append(f"{PREFIX}{each.name}{shown} will not do: {error}.")
    return Settings(**found), problems


def misspellings(names: Iterable[str]) -> list[str]:
    problems = []
    for name in sorted(filter(_is_meant_for_us, set(names) - _KNOWN)):
        close = difflib.get_close_matches(name.lower(), _KNOWN, n=1, cutoff=0.7)
        advice = f"Did you mean {close[0]}?" if close else "Rename it: that prefix is the collection's."
        group = " That is a group: list hosts in it, in the inventory." if name in OWN_GROUPS else ""
        problems.append(f"There is no variable {name}.{group} {advice}")
    return problems


def _is_meant_for_us(name: str) -> bool:
    """It has our prefix, or is one of our names but for its case, its dashes or a slip in the prefix."""
    first, _, rest = name.lower().replace("-", "_").partition("_")
    return name.startswith(PREFIX) or (
        PREFIX + rest in _KNOWN and bool(difflib.get_close_matches(f"{first}_", [PREFIX], cutoff=0.85))
    )
