"""An EncryptionConfiguration, as the API server reads it. The planner uses this too, so it does no I/O."""

from __future__ import annotations

import base64
import hashlib
import json
from typing import Any, Dict, Iterable, List, Mapping, TypedDict

from .errors import Refused
from .names import KUBERNETES_PATH
from .yaml import load_yaml

FLAG = "encryption-provider-config"
IDENTITY = "identity"
ANY = "*.*"

# The keys for each resource or wildcard. The first one writes. A key is `identity`, or how its values begin
# after `k8s:enc:` and a digest of its secret, such as `aescbc:v1:key1#0123456789ab`.
Rules = Dict[str, List[str]]
# While a server only accepts new keys, it reads a file of ours. That is mounted at the path of the user's
# file behind this prefix, so the flag still tells where to return to.
ACCEPTING_FILE = f"{KUBERNETES_PATH}/quorate-accepting.yaml"
ACCEPTING_MOUNT = "quorate-accepting"
ACCEPTING_PREFIX = f"/{ACCEPTING_MOUNT}"


class Accepting(TypedDict):
    """The wanted file, and the key that goes on writing each resource meanwhile."""

    path: str
    writers: dict[str, str]


def rules_of(text: str, source: object) -> Rules:
    return {resource: list(providers) for resource, providers in _providers(text, source).items()}


def keys_for(rules: Mapping[str, list[str]], resource: str) -> list[str]:
    """A resource's own rule comes before that of its group, and that before the one for everything."""
    candidates = (resource, f"*.{resource.partition('.')[2]}", ANY)
    return next((rules[each] for each in candidates if each in rules), [IDENTITY])


def resources_of(all_rules: Iterable[Mapping[str, list[str]]]) -> list[str]:
    """Wildcards come last, as the API server demands."""
    return sorted({each for rules in all_rules for each in rules}, key=lambda each: (each.count("*"), each))


def prefix_of(key: str) -> str:
    """All that a stored value shows of its key."""
    return key.rpartition("#")[0] or key


def describe(key: str) -> str:
    provider, _version, name = [*prefix_of(key).split(":", 2), "", ""][:3]
    return f"the {provider} key {name}" if name else "the provider identity"


def with_writers(text: str, source: object, writers: Mapping[str, str]) -> str:
    """The same keys, in an order in which these write."""
    providers = _providers(text, source)
    rules = {resource: list(keys) for resource, keys in providers.items()}
    orders = {}
    for resource in resources_of([rules, dict.fromkeys(writers, rules.get(ANY, []))]):
        keys = keys_for(rules, resource)
        first = writers.get(resource, keys[0])
        if first not in keys:
            raise Refused(f"{source} has changed since it was read: it lacks {describe(first)}. Run again.")
        orders[resource] = [first, *keys]
    return json.dumps({**load_yaml(text, source), "resources": _entries(orders, providers)})


def with_readers(text: str, source: object, older: str) -> dict[str, Any]:
    """The document, able to read what was written under an older one too. That is empty if there was none."""
    now, then = _providers(text, source), _providers(older, "The backup's file") if older else {}
    rules = [{resource: list(keys) for resource, keys in each.items()} for each in (now, then)]
    orders = {each: [key for own in rules for key in keys_for(own, each)] for each in resources_of(rules)}
    return {**load_yaml(text, source), "resources": _entries(orders, now, then)}


def _entries(orders: Mapping[str, list[str]], *providers: Mapping[str, Mapping[str, Any]]) -> list[Any]:
    """A KMS provider may be named only once, so resources with the same keys share an entry."""
    by_key = {key: body for each in reversed(providers) for own in each.values() for key, body in own.items()}
    entries: dict[tuple[int, tuple[str, ...]], list[str]] = {}
    for resource, keys in orders.items():
        entries.setdefault((resource.count("*"), tuple(dict.fromkeys(keys))), []).append(resource)
    return [
        {"resources": resources, "providers": [by_key.get(key, {IDENTITY: {}}) for key in order]}
        for (_wildcards, order), resources in entries.items()
    ]


def _providers(text: str, source: object) -> dict[str, dict[str, Any]]:
    """By resource and key, each with that key alone. Entries for the same resource add up."""
    found: dict[str, dict[str, Any]] = {}
    try:
        for entry in load_yaml(text, source)["resources"]:
            keys = dict(pair for provider in entry["providers"] for pair in _split(provider))
            if not keys or isinstance(entry["resources"], str):
                raise ValueError
            for resource in entry["resources"]:
                found.setdefault(resource if resource == "*." else resource.rstrip("."), {}).update(keys)
    except (Refused, KeyError, TypeError, AttributeError, ValueError):
        # The cause could quote a key.
        raise Refused(f"{source} is no valid EncryptionConfiguration. Repair it.") from None
    return found


def _split(provider: Mapping[str, Any]) -> list[tuple[str, Any]]:
    ((kind, body),) = ((kind, body) for kind, body in provider.items() if body is not None)
    if kind == IDENTITY:
        return [(IDENTITY, provider)]
    if kind == "kms":
        return [(f"kms:{body.get('apiVersion') or 'v1'}:{body['name']}#", provider)]
    return [
        (
            f"{kind}:v1:{key['name']}#{hashlib.sha256(base64.b64decode(key['secret'])).hexdigest()[:12]}",
            {kind: {"keys": [key]}},
        )
        for key in body["keys"]
    ]


def own_path(flag: str) -> str:
    return flag[len(ACCEPTING_PREFIX) :] if flag.startswith(f"{ACCEPTING_PREFIX}/") else flag
