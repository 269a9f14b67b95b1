"""The systemd units of the kubelet and etcd: read from disk, and written where a host has none."""

from __future__ import annotations

import os
import pwd
import re
from pathlib import Path

from .command import run
from .files import keep_copy, move_aside, read_text, write_atomically

_LOCAL = Path("/etc/systemd/system")
_DROP_IN = "kubelet.service.d/10-kubeadm.conf"
_DIRECTORIES = (
    _LOCAL,
    *(Path(prefix, "systemd/system") for prefix in ("/run", "/usr/local/lib", "/usr/lib", "/lib")),
)

KUBELET_UNIT = """\
[Unit]
Description=kubelet: The Kubernetes Node Agent
Documentation=https://kubernetes.io/docs/
Wants=network-online.target
After=network-online.target

[Service]
ExecStart={program}
Restart=always
StartLimitInterval=0
RestartSec=10

[Install]
WantedBy=multi-user.target
"""

KUBEADM_DROP_IN = """\
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
--kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
EnvironmentFile=-/etc/sysconfig/kubelet
ExecStart=
ExecStart={program} $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
"""

ETCD_UNIT = """\
[Unit]
Description=etcd
After=network.target

[Service]
Type=notify
User=root
EnvironmentFile=/etc/etcd.env
ExecStart={program}
NotifyAccess=all
Restart=always
RestartSec=10s
LimitNOFILE=40000

[Install]
WantedBy=multi-user.target
"""


def files_of(name: str) -> dict[Path, str]:
    """The text of the unit and then of its drop-ins, each by the path at which an edited copy belongs."""
    unit = _unit_file(name)
    if not unit:
        return {}
    drop_ins = {
        _LOCAL / path.relative_to(directory): path
        for directory in reversed(_DIRECTORIES)
        for path in (directory / f"{name}.service.d").glob("*.conf")
    }
    paths = {_LOCAL / unit.name: unit, **dict(sorted(drop_ins.items()))}
    return {place: read_text(path) for place, path in paths.items() if path.is_file()}


def text_of(name: str) -> str:
    return "\n".join(files_of(name).values())


def main_text_of(name: str) -> str:
    """Without drop-ins, which may hold what is true of this host alone."""
    unit = _unit_file(name)
    return read_text(unit) if unit else ""


def program_of(name: str) -> Path | None:
    """The program of this name that the unit of this name starts. It need not exist."""
    text = text_of(name)
    commands = re.findall(r"""^[ \t]*ExecStart[ \t]*=[ \t]*[-@:+!"']*([^\s"']+)""", text, re.MULTILINE)
    program = Path(commands[-1]) if commands else None
    return program if program and program.is_absolute() and program.name == name else None


def ensure(name: str, program: Path) -> bool:
    """Give the kubelet or etcd a unit if it has none. The unit comes last, as it marks the work done."""
    if name not in ("kubelet", "etcd") or _unit_file(name):
        return False
    unit = _LOCAL / f"{name}.service"
    if name == "etcd":
        ensure_user("etcd")
    else:
        drop_in = _LOCAL / _DROP_IN
        if not drop_in.exists():
            write_atomically(drop_in, KUBEADM_DROP_IN.format(program=program), 0o644)
        enabled = _LOCAL / "multi-user.target.wants" / unit.name
        enabled.parent.mkdir(exist_ok=True)
        if not os.path.lexists(enabled):
            enabled.symlink_to(unit)
    write_atomically(unit, (ETCD_UNIT if name == "etcd" else KUBELET_UNIT).format(program=program), 0o644)
    reload()
    return True


def replace_kubelet(text: str) -> None:
    """Put this unit in force. kubeadm's drop-in would override it: ours goes, and a package's is masked."""
    unit, drop_in = _LOCAL / "kubelet.service", _LOCAL / _DROP_IN
    if not drop_in.is_symlink():
        move_aside(drop_in)
        if any((directory / _DROP_IN).exists() for directory in _DIRECTORIES):
            drop_in.parent.mkdir(exist_ok=True)
            drop_in.symlink_to(os.devnull)
    keep_copy(unit)
    write_atomically(unit, text, 0o644)
    reload()


def enable(name: str) -> None:
    if _unit_file(name):
        run("systemctl", "enable", f"{name}.service")


def reload() -> None:
    if Path("/run/systemd/system").is_dir():
        run("systemctl", "daemon-reload")


def _unit_file(name: str) -> Path | None:
    return next((path for path in (each / f"{name}.service" for each in _DIRECTORIES) if path.exists()), None)


def ensure_user(name: str) -> None:
    try:
        pwd.getpwnam(name)
    except KeyError:
        run("groupadd", "--force", "--system", name)
        run("useradd", "--system", f"--gid={name}", "--no-create-home", "--shell=/sbin/nologin", name)
