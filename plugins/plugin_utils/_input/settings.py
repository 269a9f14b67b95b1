"""The `quorate_` variables that hold for a whole run."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ...module_utils._contract.flags import Flags
from ...module_utils._contract.names import METHODS
from . import values
from .inventory import HOST_VARIABLES, OWN_GROUPS
from .versions import Version

PREFIX = "quorate_"


def _setting(read: Callable[[Any], Any], default: Any) -> Any:
    # pylint: disable=invalid-field-call  # Only the body of Settings calls this.
    if isinstance(default, dict):
        return field(default_factory=dict, metadata={"read": read})
    return field(default=default, metadata={"read": read})


@dataclass(frozen=True)
class Settings:
    """docs/reference.md is made from this: `# --` begins a section, and `#:` describes the next field."""

    # -- Shared
    #: A file on the controller for [the report](running.md#the-report)
    report: str = _setting(values.text, "")
    #: Stop at the last safe point within this many steps, with exit status 0
    max_steps: int | None = _setting(values.count, None)
    #: The end of a [change window](running.md#a-canary-and-a-change-window): a date and time, or a time from
    #: now such as `2h`. After it the run stops at the next safe point, with exit status 0
    deadline: float | None = _setting(values.moment, None)
    #: How long the first changed node is watched before the others follow
    soak: float = _setting(values.duration, 0.0)
    #: For how long `maintain.yml` and `restart.yml` pass over the hosts that an unfinished run has done
    resume_within: float = _setting(values.duration, 86400.0)
    #: Refuse unless the plan has this [digest](running.md#options)
    expect_plan: str = _setting(values.text, "")
    #: The limit for each wait, such as a gate. Image pulls for an upgrade, kubeadm's upgrade of a control
    #: plane, and a member's defragmentation get four times this
    timeout: float = _setting(values.positive_duration, 240.0)
    #: The limit for a drain
    drain_timeout: float = _setting(values.positive_duration, 600.0)
    #: Let a [drain](scale.md#drains) delete pods that have no controller, as `kubectl drain --force` does
    drain_force: bool = _setting(values.boolean, False)
    #: Let it delete pods with `emptyDir` volumes, and that data, as `--delete-emptydir-data` does
    drain_delete_emptydir_data: bool = _setting(values.boolean, False)
    #: How long [the lock](running.md#the-lock) outlasts a run's last sign of life
    lock_ttl: float = _setting(values.positive_duration, 30.0)
    #: How long a restarted API server must stay healthy, for the balancer to notice it
    lb_settle: float = _setting(values.duration, 10.0)
    #: A [task file](running.md#load-balancer-hooks) to run before an API server leaves service
    lb_hook_before: str = _setting(values.text, "")
    #: A task file to run once it serves
    lb_hook_after: str = _setting(values.text, "")
    #: Where backups and snapshots are kept on the hosts
    backup_dir: str = _setting(values.absolute_path, "/var/backups/quorate")
    #: Allow one of exactly two voters to restart
    allow_outage: bool = _setting(values.boolean, False)
    #: Upgrade or restore with a version of Kubernetes or etcd that is newer than [the tested
    #: ones](../README.md#requirements)
    allow_untested: bool = _setting(values.boolean, False)
    #: The directory of kubeadm patches on the nodes
    kubeadm_patches: str = _setting(values.absolute_path, "/etc/kubernetes/patches")
    #: Checks to waive in an upgrade and on a joining node, by name, as kubeadm's `--ignore-preflight-errors`
    #: takes them. Kubespray's `kubeadm_ignore_preflight_errors` counts too
    ignore_preflight_errors: tuple[str, ...] = _setting(values.names, ())
    #: A [task file](setups.md#an-external-ca) that has an external CA sign a request
    sign_tasks: str = _setting(values.text, "")
    #: Workers at a time, in every playbook that changes them: a number, or a
    #: percentage such as `20%`
    worker_batch: str = _setting(values.batch, "1")

    # -- Scale
    #: Names or hexadecimal IDs of members to remove, in quotes. An absent one is no change
    remove_members: tuple[str, ...] = _setting(values.names, ())
    #: Join the blank hosts of `kube_node` as [workers](scale.md#workers)
    join_workers: bool = _setting(values.boolean, False)

    # -- Move the endpoint
    #: The new `controlPlaneEndpoint`: a name or an address, with `:PORT` unless that is 6443
    endpoint: str = _setting(values.endpoint, "")

    # -- Upgrade
    #: The Kubernetes version to reach, or a rising list
    kube_version: tuple[Version, ...] = _setting(values.versions, ())
    #: The same for etcd; the [hops](upgrade.md#etcd) that it needs are added. Unset, stacked etcd
    #: follows kubeadm's choice or your own `imageTag`, and external etcd stays
    etcd_version: tuple[Version, ...] = _setting(values.versions, ())
    #: Leave etcd at its version
    keep_etcd: bool = _setting(values.boolean, False)
    #: Leave kube-proxy and CoreDNS at their versions
    keep_addons: bool = _setting(values.boolean, False)
    #: For [hand edits](upgrade.md#hand-edits) that kubeadm would lose
    hand_edits: str = _setting(values.one_of("stop", "keep", "drop"), "stop")
    #: Go on although clients use APIs that the target removes
    allow_removed_apis: bool = _setting(values.boolean, False)

    # -- Reconfigure
    #: The API server's flags, by name. A list repeats the flag, and null removes it
    apiserver_args: Flags = _setting(values.flags, {})
    #: The same for the controller manager
    controller_manager_args: Flags = _setting(values.flags, {})
    #: The same for the scheduler
    scheduler_args: Flags = _setting(values.flags, {})
    #: The same for etcd
    etcd_args: Flags = _setting(values.flags, {})
    #: The API server's mounts, by name: `hostPath`, `mountPath` (default: the same), `readOnly` (default:
    #: true) and `pathType`. Null removes one
    apiserver_mounts: Mapping[str, Any] = _setting(values.mounts, {})
    #: The same for the controller manager
    controller_manager_mounts: Mapping[str, Any] = _setting(values.mounts, {})
    #: The same for the scheduler
    scheduler_mounts: Mapping[str, Any] = _setting(values.mounts, {})
    #: The same for stacked etcd
    etcd_mounts: Mapping[str, Any] = _setting(values.mounts, {})
    #: Content by path on the control-plane nodes. A structure is written as JSON. Null moves the file aside
    files: Mapping[str, str | None] = _setting(values.files, {})
    #: `true` sets `--shutdown-delay-duration=10s` and `--shutdown-watch-termination-grace-period=5s` on the
    #: API server; `false` removes both
    graceful_shutdown: bool | None = _setting(values.boolean, None)

    #: Fields of the [kubelets' configuration](reconfigure.md#the-kubelets), on workers too. Null removes one
    kubelet_config: Mapping[str, Any] = _setting(values.kubelet_config, {})

    # -- Maintain
    #: A task file to run on each host while it is out of service
    maintenance_tasks: str = _setting(values.text, "")
    #: `always`, `never`, or `if_required`, which asks the system after those tasks
    reboot: str = _setting(values.reboot, "if_required")
    #: How long a host may take to come back
    reboot_timeout: float = _setting(values.positive_duration, 900.0)

    # -- Rotate
    #: Any of `encryption_key`, `service_account_key`, `etcd_ca`, `front_proxy_ca` and `cluster_ca`
    rotate: tuple[str, ...] = _setting(values.rotated, ())
    #: What the run printed as it stopped. With it, the old keys are dropped
    rotate_confirm: tuple[str, ...] = _setting(values.names, ())

    # -- Restart
    #: Any of `etcd`, `apiserver`, `controller-manager`, `scheduler` and `kubelet` (on control-plane nodes
    #: only). `kube-` may stand before a name
    components: tuple[str, ...] = _setting(values.components, ("kube-apiserver",))

    # -- Certificates
    #: Renew what expires within this time. `all` renews on every run
    renew_within: float = _setting(values.duration_or_all, 30 * 86400.0)
    #: DNS names and IP addresses to add to the API server's certificate, and to `certSANs` in
    #: `kubeadm-config`
    apiserver_names: tuple[str, ...] = _setting(values.certificate_names, ())

    # -- Health
    #: A file on the controller for Prometheus' textfile collector
    prometheus_file: str = _setting(values.text, "")

    # -- Remediate
    #: Act. Without it the plan is shown as if all waiting were over
    remediation_enabled: bool = _setting(values.boolean, False)
    #: How long a host must be unhealthy, from the first enabled run that saw it so
    remediation_after: float = _setting(values.duration, 300.0)
    #: Attempts after the first. `0` still allows the first, and unset there is no limit
    remediation_max_retry: int | None = _setting(values.count, None)
    #: The least time between attempts on a host
    remediation_retry_period: float = _setting(values.duration, 0.0)
    #: A failure later than this after the last attempt starts a new count
    remediation_min_healthy_period: float = _setting(values.duration, 3600.0)
    #: A task file that creates the cluster, if its first node never came up
    remediation_first_node: str = _setting(values.text, "")

    # -- Back up
    #: How many of `backup.yml`'s backups a host keeps, and of its fetched copies. `0` keeps all
    backup_keep: int = _setting(values.count, 7)
    #: A directory on the controller, for an encrypted copy as `HOST/TIME.quorate`
    backup_fetch_dir: str = _setting(values.text, "")
    #: That copy's password: one line, of at most 512 bytes
    backup_password: str = _setting(values.password, "")

    # -- Verify a backup
    #: A `.quorate` file on the controller, or a list. Unset, each host's newest in `quorate_backup_fetch_dir`
    verify_from: tuple[str, ...] = _setting(values.paths, ())
    #: A tmpfs on the controller, with room for twice the database
    verify_dir: str = _setting(values.absolute_path, "/dev/shm")

    # -- Restore
    #: `survivor` for the most advanced member left; the absolute path of a backup or a lone snapshot on an
    #: etcd host; or a `.quorate` file on the controller, with `quorate_backup_password`. `previous` gives up
    #: an unfinished restore, and [goes back](backup.md#going-back)
    restore_from: str = _setting(values.restore_source, "")
    #: The cluster's name and six hexadecimal digits that identify its CA, as printed
    restore_confirm: str = _setting(values.text, "")
    #: Restore a cluster that still has quorum
    restore_despite_quorum: bool = _setting(values.boolean, False)

    # -- Defragment
    #: How much of a member's database must be unused. That must also be 16 MiB or more
    defrag_threshold: int = _setting(values.percentage, 25)

    # -- Installation
    #: [Where binaries come from](running.md#installation-methods)
    install_method: str = _setting(values.one_of(*METHODS), "auto")
    #: The directory on the controller, for the method `directory`
    install_directory: str = _setting(values.text, "")
    #: URLs by program, with `{version}` and `{arch}`, of a binary or a `.tar.gz`. Unset, the official
    #: releases
    install_urls: Mapping[str, str] = _setting(values.mapping, {})
    #: Entries such as `kubeadm-1.33.4: sha256:HEX`, or `kubeadm-1.33.4-arm64` for one architecture. Optional
    #: with `directory`
    install_checksums: Mapping[str, str] = _setting(values.mapping, {})
    #: For a host with no Kubernetes repository: one `deb` line for apt, or a base URL for dnf. `{minor}`
    #: becomes, for example, `1.33`
    package_repository: str = _setting(values.text, "")
    #: Install a missing PyYAML from the distribution
    install_python_packages: bool = _setting(values.boolean, False)
    #: For new binaries that no package brings. An installed program keeps its path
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
        own = _component(name)
        fitting = [each for each in sorted(_KNOWN) if _component(each) in ("", own) or _is_slip(name, each)]
        close = difflib.get_close_matches(name.lower(), fitting, n=1, cutoff=0.7)
        advice = f"Did you mean {close[0]}?" if close else "Rename it: that prefix is the collection's."
        group = " That is a group: list hosts in it, in the inventory." if name in OWN_GROUPS else ""
        problems.append(f"There is no variable {name}.{group} {advice}")
    return problems


def _component(name: str) -> str:
    found = re.search("apiserver|controller|scheduler|etcd|kubelet|proxy", re.sub("[-_]", "", name.lower()))
    return found[0] if found else ""


def _is_slip(name: str, known: str) -> bool:
    """In the name of the component itself."""
    return not _component(name) and difflib.SequenceMatcher(None, name.lower(), known).ratio() > 0.88


def _is_meant_for_us(name: str) -> bool:
    """It has our prefix, or is one of our names but for its case, its dashes or a slip in the prefix."""
    first, _underscore, rest = name.lower().replace("-", "_").partition("_")
    return name.startswith(PREFIX) or (
        PREFIX + rest in _KNOWN and bool(difflib.get_close_matches(f"{first}_", [PREFIX], cutoff=0.85))
    )
