"""YAML as Kubernetes reads it, which is not quite as PyYAML does. Pure."""

from __future__ import annotations

import copy
import functools
import json
import re
from typing import Any

from .errors import Refused

try:
    import yaml
except ImportError:
    HAS_YAML = False
else:
    HAS_YAML = True

MAX_DEPTH = 100
MAX_VALUES = 100_000

_TAG = "tag:yaml.org,2002:"
# Without quotes, these are text to PyYAML, but a boolean or a number to Kubernetes.
_LETTER = re.compile(r"[yYnN]\Z")
_NUMBER = re.compile(
    r"[-+]?_*(0_*[oOxXbB][-+0-9a-fA-F_]+|(\.[0-9_]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+_]*[0-9][0-9_]*)?)\Z"
)


def load_yaml(text: str, source: object) -> Any:
    """The one document of YAML or JSON text. Errors never quote the text, which may hold a key."""
    if not HAS_YAML:
        raise Refused(
            "The Python package PyYAML is missing on this host. Install python3-yaml (or python3-pyyaml), "
            "or set quorate_install_python_packages=true."
        )
    # An observation reads each manifest several times. The caller may edit what it gets.
    return copy.deepcopy(_parsed(text, str(source)))


@functools.lru_cache(maxsize=16)
def _parsed(text: str, source: str) -> Any:
    try:
        text = _json_as_yaml(text)
        _require_bounded(text, source)
        first, *others = list(yaml.load_all(text, Loader=_loader())) or [None]
    # PyYAML lets the others through from a value that does not fit its tag.
    except (yaml.YAMLError, ValueError, LookupError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        raise Refused(f"{source} is not one valid YAML document{where}. Repair it.") from None
    if any(other is not None for other in others):
        raise Refused(f"{source} holds several YAML documents. Repair it, so that it holds one.")
    return first


def dump_yaml(*documents: Any) -> str:
    return yaml.dump_all(documents, Dumper=_dumper(), sort_keys=False, width=1 << 20)


def tokens_of(text: str) -> list[Any]:
    """Of text that `load_yaml` takes."""
    return list(yaml.scan(text, Loader=_loader()))


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def nodes_of(text: str) -> Any:
    """The first document of text that `load_yaml` takes, with the position of each value."""
    return next(yaml.compose_all(text, Loader=_loader()))


def _json_as_yaml(text: str) -> str:
    """YAML lacks JSON's surrogate pairs, and PyYAML without libyaml takes no tabs."""
    try:
        return json.dumps(json.loads(text), ensure_ascii=False)
    except (ValueError, RecursionError):
        return text


def _require_bounded(text: str, source: object) -> None:
    """Deep nesting crashes libyaml's loader, and a few aliases can stand for billions of values."""
    count = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, Loader=_loader()):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            # An alias within what it names has no end.
            sizes[event.anchor] = MAX_VALUES
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.NodeEvent):
            count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if count > MAX_VALUES or len(opened) > MAX_DEPTH:
            raise Refused(
                f"{source} has more than {MAX_VALUES:,} values or {MAX_DEPTH} levels, "
                "so it is no configuration file. Repair it."
            )


@functools.lru_cache(maxsize=None)
def _loader() -> Any:
    def number_or_text(loader: Any, node: Any) -> Any:
        """PyYAML counts 1:30 in base 60."""
        if ":" in loader.construct_scalar(node):
            return node.value
        return yaml.SafeLoader.yaml_constructors[node.tag](loader, node)

    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    loader.bool_values = {**loader.bool_values, "y": True, "n": False}
    loader.add_implicit_resolver(f"{_TAG}bool", _LETTER, list("yYnN"))
    for kind in ("timestamp", "value"):
        loader.add_constructor(_TAG + kind, loader.construct_yaml_str)
    for kind in ("int", "float"):
        loader.add_constructor(_TAG + kind, number_or_text)
    # JSON has nothing like these, so neither has Kubernetes.
    for kind in ("binary", "set", "omap", "pairs"):
        loader.add_constructor(_TAG + kind, loader.construct_undefined)
    return loader


@functools.lru_cache(maxsize=None)
def _dumper() -> Any:
    """It puts text in quotes if one of its resolvers would take that text for something else."""
    dumper: Any = type("Dumper", (yaml.SafeDumper,), {})
    dumper.add_implicit_resolver(f"{_TAG}bool", _LETTER, list("yYnN"))
    dumper.add_implicit_resolver(f"{_TAG}float", _NUMBER, list("-+.0123456789"))
    return dumper


def load_documents(text: str, source: object) -> list[Any]:
    """Those of a configuration or a patch, as kubeadm parts them."""
    return [load_yaml(each, source) for each in re.split(r"(?m)^---.*\n", text)]
