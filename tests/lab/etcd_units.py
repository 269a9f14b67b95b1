"""External etcd under systemd, with each member's settings in another place, and a second cluster for events.

The peers are named by DNS, the log lies apart from the data, and clients are served at two addresses.
"""

from __future__ import annotations

from collections.abc import Mapping

import yaml

from . import network
from .node import Node
from .shell import write

UNIT, ENV_FILE, CONFIG_FILE = "/etc/systemd/system/etcd.service", "/etc/default/etcd", "/etc/etcd/etcd.yml"
LOG = "/var/lib/etcd-log/wal"
EVENTS_PORT = 2383
_TEMPLATE = "[Service]\nType=notify\n{}\nRestart=always\n\n[Install]\nWantedBy=multi-user.target\n"


def set_up(node: Node, members: list[Node], ssl: str) -> None:
    tls = {
        "trusted-ca-file": f"{ssl}/ca.pem",
        "cert-file": f"{ssl}/member-{node.name}.pem",
        "key-file": f"{ssl}/member-{node.name}-key.pem",
    }
    both = {
        side + name: path
        for side in ("", "peer-")
        for name, path in {**tls, "client-cert-auth": "true"}.items()
    }
    addresses = (node.address, network.second_address_of(node.name), "127.0.0.1")
    settings = {
        "name": node.name,
        "data-dir": "/var/lib/etcd",
        "wal-dir": LOG,
        "listen-client-urls": ",".join(f"https://{each}:2379" for each in addresses),
        "advertise-client-urls": f"https://{node.address}:2379",
        "listen-peer-urls": f"https://{node.address}:2380",
        "initial-advertise-peer-urls": f"https://{node.name}.{network.DOMAIN}:2380",
        "initial-cluster": ",".join(
            f"{each.name}=https://{each.name}.{network.DOMAIN}:2380" for each in members
        ),
    }
    position = [each.name for each in members].index(node.name) % 3
    if position == 0:
        _unit(node, UNIT, _command({**settings, **both}))
    elif position == 1:
        # As Debian's package has it.
        variables = {
            f"ETCD_{name.upper().replace('-', '_')}": value for name, value in {**settings, **both}.items()
        }
        write(
            node.path(ENV_FILE),
            "".join(f'{name}="{value}"\n' for name, value in variables.items() if name != "ETCD_NAME"),
        )
        _unit(
            node,
            UNIT,
            "User=etcd\nEnvironment=ETCD_NAME=%H\nEnvironmentFile=-/etc/default/%p\n"
            "ExecStart=/usr/local/bin/etcd "
            "$DAEMON_ARGS",
        )
    else:
        sections = {
            f"{side}-transport-security": {**tls, "client-cert-auth": True} for side in ("client", "peer")
        }
        write(node.path(CONFIG_FILE), "# This member\n" + yaml.safe_dump({**settings, **sections}))
        _unit(node, UNIT, f"ExecStart=/usr/local/bin/etcd --config-file {CONFIG_FILE}")
    events = {
        "name": node.name,
        "data-dir": "/var/lib/etcd-events",
        "listen-client-urls": f"https://{node.address}:{EVENTS_PORT}",
        "advertise-client-urls": f"https://{node.address}:{EVENTS_PORT}",
        "listen-peer-urls": f"https://{node.address}:2382",
        "initial-advertise-peer-urls": f"https://{node.address}:2382",
        "initial-cluster": ",".join(f"{each.name}=https://{each.address}:2382" for each in members),
    }
    _unit(node, "/etc/systemd/system/etcd-events.service", _command({**events, **both}))
    node.run(
        "sh",
        "-ec",
        f"mkdir -p /var/lib/etcd {LOG.rpartition('/')[0]}; chown etcd /var/lib/etcd /var/lib/etcd-log",
    )
    node.run("systemctl", "enable", "--now", "--no-block", "etcd-events")


def overrides(members: list[str]) -> str:
    return "/events#" + ";".join(f"https://{network.address_of(name)}:{EVENTS_PORT}" for name in members)


def _command(flags: Mapping[str, str]) -> str:
    """People write a value behind a space, too."""
    words = [f"--{name}{' ' if name == 'name' else '='}{value}" for name, value in flags.items()]
    return " \\\n  ".join(["ExecStart=/usr/local/bin/etcd", *words])


def _unit(node: Node, path: str, service: str) -> None:
    write(node.path(path), _TEMPLATE.format(service))
