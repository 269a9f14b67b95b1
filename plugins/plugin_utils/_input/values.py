"""Values as inventories and `-e` deliver them, made typed. Each reader raises ValueError with the way out."""

import contextlib
import ipaddress
import json
import math
import re
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from ...module_utils._contract import flags as _flags, rotation
from ...module_utils._contract.addresses import is_address, url
from ...module_utils._contract.names import COMPONENTS, MANIFEST_PATH, SECRET_FIELD, Mount
from .versions import Version

_MOUNT_KEYS = ("hostPath", "mountPath", "readOnly", "pathType")
_PATH_TYPES = ("", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


_FIXED_IN_A_KUBELET = ("apiVersion", "kind", "providerID", "staticPodPath", "cgroupDriver")


def text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple | bool):
        raise ValueError("give one piece of text")
    return str(value).strip()


def password(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("put it in quotes, since YAML reads some passwords as numbers, and alters them")
    return value


def boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("give true or false")
    return word in ("true", "yes", "on", "1")


def count(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", str(value).strip()):
        raise ValueError("give a whole number, zero or more")
    return int(str(value).strip())


def duration(value: Any) -> float:
    given = _unspaced(str(value).strip().lower())
    number = r"[0-9]{1,9}(?:\.[0-9]+)?"
    if re.fullmatch(number, given):
        return float(given)
    if not re.fullmatch(rf"({number}[smhd])+", given):
        raise ValueError("give seconds, or a time such as 30s, 5m, 1h30m or 30d")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(rf"({number})([smhd])", given))


def positive_duration(value: Any) -> float:
    if not duration(value):
        raise ValueError("give a time above zero")
    return duration(value)


def absolute_path(value: Any) -> str:
    if not text(value).startswith("/") or ".." in text(value).split("/"):
        raise ValueError("give an absolute path, without '..'")
    return "/" + "/".join(part for part in text(value).split("/") if part not in ("", "."))


def paths(value: Any) -> tuple[str, ...]:
    """One may hold a comma or a blank."""
    return tuple(map(text, value if isinstance(value, list | tuple) else [value]))


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if text(value).lower() not in choices:
            raise ValueError(f"choose one of {', '.join(choices)}")
        return text(value).lower()

    return read


def items(value: Any) -> list[Any]:
    """A list, or its text: JSON, or items between commas or blanks."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, str):
        parts = re.findall(r"""["'][^"',]*["']|[^\s,;]+""", value.strip().strip("[]"))
        return [part.strip("\"'") for part in parts]
    return [value]


def names(value: Any) -> tuple[str, ...]:
    if not all(isinstance(item, str) and item.strip() for item in items(value)):
        raise ValueError("give a list of names, each in quotes, since YAML reads some IDs as numbers")
    return tuple(item.strip() for item in items(value))


def mapping(value: Any, numbers_as_text: bool = False) -> dict[str, Any]:
    """A mapping, or its JSON."""
    if isinstance(value, str):
        try:
            number = str if numbers_as_text else None
            value = json.loads(value, parse_float=number, parse_int=number)
        except (ValueError, RecursionError):
            value = None
    if not isinstance(value, Mapping):
        raise ValueError("give a mapping; on the command line, as JSON")
    return {str(key): item for key, item in value.items()}


def duration_or_all(value: Any) -> float:
    return math.inf if str(value).strip().lower() == "all" else duration(value)


def versions(value: Any) -> tuple[Version, ...]:
    """One version, or several to go through in order."""
    for item in items(value):
        if isinstance(item, float):
            raise ValueError(
                "YAML read it as a number, as an INI inventory does too, and so 1.30 becomes 1.3; "
                "give all three parts, such as 1.33.4"
            )
        if not re.fullmatch(r"v?[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}", str(item).strip()):
            raise ValueError("give a version with three parts, such as 1.33.4")
    found = tuple(Version.parse(item.strip()) for item in items(value))
    if list(found) != sorted(set(found)):
        raise ValueError("give the versions in rising order")
    return found


def batch(value: Any) -> str:
    given = _unspaced(text(value))
    if not re.fullmatch(r"[1-9][0-9]{0,5}|([1-9][0-9]?|100)%", given):
        raise ValueError("give a number of workers above zero, or a percentage such as 20%")
    return given


def percentage(value: Any) -> int:
    if not re.fullmatch(r"(100|[0-9]{1,2}) ?%?", text(value)):
        raise ValueError("give a percentage from 0 to 100")
    return int(text(value).rstrip("% "))


def restore_source(value: Any) -> str:
    if text(value) in ("survivor", "previous") or text(value).endswith(".quorate"):
        return text(value)
    if not text(value).startswith("/"):
        raise ValueError(
            "give `survivor`, `previous`, a backup's absolute path on a host, or a fetched .quorate file"
        )
    return absolute_path(value)


def flags(value: Any) -> _flags.Flags:
    return _flags.from_user(mapping(value, numbers_as_text=True))


def mounts(value: Any) -> dict[str, Mount | None]:
    """By name, in the shape of kubeadm's extraVolumes. Null removes one."""
    found: dict[str, Mount | None] = {}
    for name, given in mapping(value).items():
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
            raise ValueError(f"name the mount {name!r} with lower-case letters, digits and dashes")
        mount = {} if given is None else mapping(given)
        if mount.get("name") == name:
            del mount["name"]
        if given is not None and ("hostPath" not in mount or set(mount) - set(_MOUNT_KEYS)):
            raise ValueError(f"give the mount {name} a hostPath, and no key but {', '.join(_MOUNT_KEYS)}")
        if mount.get("pathType", "") not in _PATH_TYPES:
            raise ValueError(f"give the mount {name} a pathType among {', '.join(_PATH_TYPES[1:])}")
        found[name] = None
        if given is not None:
            paths = absolute_path(mount["hostPath"]), absolute_path(mount.get("mountPath", mount["hostPath"]))
            read_only, kind = boolean(mount.get("readOnly", True)), mount.get("pathType", "")
            found[name] = Mount(
                name=name, hostPath=paths[0], mountPath=paths[1], readOnly=read_only, pathType=kind
            )
    return found


def files(value: Any) -> dict[str, str | None]:
    """Text by path. A structure is written as JSON, which YAML readers take. Null retires a file."""
    found = {
        absolute_path(path): content if content is None or isinstance(content, str) else json.dumps(content)
        for path, content in mapping(value).items()
    }
    for path in found:
        if path.startswith(f"{MANIFEST_PATH}/"):
            raise ValueError(
                f"put {path} elsewhere: the kubelet takes every file in that directory for a pod"
            )
    return found


def contents(value: Any) -> dict[str, str | None]:
    if None in files(value).values():
        raise ValueError("give each one content, since only reconfigure.yml retires a file")
    return files(value)


def components(value: Any) -> tuple[str, ...]:
    known = {name.removeprefix("kube-"): name for name in (*COMPONENTS, "kubelet")}
    asked = [name.lower().replace("_", "-").removeprefix("kube-") for name in names(value)]
    if not asked or set(asked) - set(known):
        raise ValueError(f"choose among {', '.join(known)}")
    return tuple(full for short, full in known.items() if short in asked)


def rotated(value: Any) -> tuple[str, ...]:
    asked = {name.lower().replace("-", "_") for name in names(value)}
    if asked - set(rotation.KINDS):
        raise ValueError(f"choose among {', '.join(rotation.KINDS)}")
    return tuple(kind for kind in rotation.KINDS if kind in asked)


def reboot(value: Any) -> str:
    word = str(value).strip().lower().replace("-", "_")
    with contextlib.suppress(ValueError):
        word = "always" if boolean(value) else "never"
    return one_of("always", "never", "if_required")(word)


def moment(value: Any) -> float:
    """As Unix time. YAML reads 22:30 as a number, so neither that nor bare seconds will do."""
    given = text(value)
    if re.fullmatch(r"[0-9. smhd]+[smhd]", given):
        return time.time() + duration(given)
    with contextlib.suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d", given):
            return datetime.fromisoformat(given).timestamp()
    raise ValueError("give a date and time such as 2030-01-31T06:00+01:00, or a time from now such as 2h")


def kubelet_config(value: Any) -> dict[str, Any]:
    found = mapping(value)
    if fixed := sorted(set(found) & set(_FIXED_IN_A_KUBELET)):
        raise ValueError(f"leave out {', '.join(fixed)}, which cannot change on all running nodes alike")
    if SECRET_FIELD in found:
        raise ValueError(f"leave out {SECRET_FIELD}, which every node could read in kubelet-config")
    return found


def certificate_names(value: Any) -> tuple[str, ...]:
    for name in names(value):
        if not is_address(name) and not re.fullmatch(
            r"(\*\.)?([a-z0-9-]{1,63}\.)*[a-z][a-z0-9-]*", name.lower()
        ):
            raise ValueError(f"give {name!r} as an IP address or a DNS name, without scheme or port")
    return tuple(str(ipaddress.ip_address(n)) if is_address(n) else n.lower() for n in names(value))


def endpoint(value: Any) -> str:
    given = text(value).removeprefix("https://").removesuffix("/")
    parts = re.fullmatch(r"\[([0-9A-Fa-f:.]+)\](?::([0-9]{1,5}))?|([A-Za-z0-9.-]+)(?::([0-9]{1,5}))?", given)
    host, port = (parts[1] or parts[3], int(parts[2] or parts[4] or 6443)) if parts else (given, 6443)
    if not (parts or is_address(given)) or not 0 < port < 65536:
        raise ValueError("give a name or an address, and perhaps a port, such as api.example.org:6443")
    return url(certificate_names([host])[0], port).removeprefix("https://")


def _unspaced(given: str) -> str:
    """A blank between digits stays, so that `1 30` is not taken for 130."""
    return re.sub(r"(?<![0-9. ]) +| +(?![0-9. ])", "", given)


def plain(value: Any) -> Any:
    """Without Ansible's own string and container types, so that nothing in it is a template any more."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise ValueError(
                "give UTF-8 text; put a binary file on the nodes with a task of your own"
            ) from None
    if isinstance(value, set | frozenset):
        raise ValueError("give a list in place of the set, which has no order")
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    return str(value).encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")
