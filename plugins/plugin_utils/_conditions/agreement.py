"""Whether each API server can read what the others store, and accepts the tokens that they issue."""

import itertools
from collections.abc import Iterator, Mapping

from ...module_utils._contract import encryption
from ...module_utils._contract.observation import Pod
from .model import Check, Condition

REASONS = ("EncryptionKeysDiffer", "TokensDiffer")
_ISSUER, _SIGNER, _VERIFIER = (
    f"service-account-{each}" for each in ("issuer", "signing-key-file", "key-file")
)


def findings(check: Check, servers: Mapping[str, Pod]) -> Iterator[Condition]:
    """A difference alone is no error: a key or an issuer that some only accept is on its way in or out."""
    for (name, one), (other_name, other) in itertools.permutations(servers.items(), 2):
        for key in _unreadable(one, other):
            message = f"{name} writes with {encryption.describe(key)}, which {other_name} lacks."
            advice = "Give all nodes the keys of both, with reconfigure.yml."
            yield check.error(REASONS[0], message, advice, name, other_name)
        issuer = one.flags.get(_ISSUER, [])[:1]
        foreign = issuer and issuer[0] not in other.flags.get(_ISSUER, issuer)
        if foreign or all(_differ(one, other, flag) for flag in (_SIGNER, _VERIFIER)):
            cause = "issuer" if foreign else "key"
            message = f"{other_name} rejects the service account tokens of {name}, for their {cause}."
            advice = "Give all nodes the same issuers and keys, with reconfigure.yml."
            yield check.error(REASONS[1], message, advice, name, other_name)


def _unreadable(writer: Pod, reader: Pod) -> list[str]:
    if writer.keys is None or reader.keys is None:
        return []
    resources = encryption.resources_of([writer.keys, reader.keys])
    written = {resource: encryption.keys_for(writer.keys, resource)[0] for resource in resources}
    return [key for resource, key in written.items() if key not in encryption.keys_for(reader.keys, resource)]


def _differ(one: Pod, other: Pod, flag: str) -> bool:
    return flag in one.files and flag in other.files and one.files[flag] != other.files[flag]
