"""The reference's public modules and roles, from the documentation that each carries."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from plugins.doc_fragments import _etcd
from tests.lab.shell import REPOSITORY

from .markdown import literal, table


def blocks() -> Iterator[str]:
    for path in sorted(REPOSITORY.glob("plugins/modules/[!_]*.py")):
        module = importlib.import_module(f"plugins.modules.{path.stem}")
        spec = yaml.safe_load(module.DOCUMENTATION)
        yield f"### {path.stem}"
        yield f"{spec['short_description']}."
        if "quorate.controlplane._etcd" in spec["extends_documentation_fragment"]:
            yield "It takes the [options of all etcd modules](#options-of-all-etcd-modules)."
        if "options" in spec:
            yield _options(spec["options"])
        yield table(("Returns", "Type", "Meaning"), _returned(yaml.safe_load(module.RETURN)))
    yield "### Options of all etcd modules"
    yield "`module_defaults` can set them once, for `group/quorate.controlplane.etcd`."
    yield _options(yaml.safe_load(_etcd.ModuleDocFragment.DOCUMENTATION)["options"])


def roles() -> Iterator[str]:
    for path in sorted(REPOSITORY.glob("roles/*/meta/argument_specs.yml")):
        spec = yaml.safe_load(path.read_text())["argument_specs"]["main"]
        yield from (f"### {path.parts[-3]}", f"{spec['short_description']}.", _options(spec["options"]))


def _options(options: Mapping[str, Any]) -> str:
    def row(name: str, spec: Mapping[str, Any]) -> tuple[str, ...]:
        default = "required" if spec.get("required") else literal(spec.get("default"))
        return literal(name), spec.get("type", "str"), default, _meaning(spec)

    return table(
        ("Option", "Type", "Default", "Meaning"),
        [row(*each) for each in options.items() if not _meaning(each[1]).startswith("Private")],
    )


def _returned(values: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, ...]]:
    for name, spec in values.items():
        yield literal(within + name), spec["type"], _meaning(spec)
        yield from _returned(spec.get("contains", {}), f"{within}{name}[].")


def _meaning(spec: Mapping[str, Any]) -> str:
    text = spec["description"] if isinstance(spec["description"], str) else " ".join(spec["description"])
    return re.sub(r"\b(?:C|M|O|V|RV)\(([^)]*)\)", r"`\1`", text).removesuffix(".")
