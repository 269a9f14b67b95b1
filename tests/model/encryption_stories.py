"""The situations of the transcripts of changes to the encryption of Secrets."""

from __future__ import annotations

import base64
import json

from plugins.module_utils._contract.encryption import FLAG

from .drive import until
from .situation import Situation, cluster
from .stories import ALL, Stories
from .world import API, KUBEADM_FLAGS, PLAIN

FILE = "/etc/keys/config.yaml"


def key(letter: str) -> tuple[str, str, str]:
    """A capital letter is another secret under the same name, and `-` is identity."""
    return PLAIN if letter == "-" else ("aescbc", letter.lower(), base64.b64encode(letter.encode()).decode())


def text(letters: str) -> str:
    providers = [
        {kind: {"keys": [{"name": name, "secret": secret}]} if name else {}}
        for kind, name, secret in map(key, letters)
    ]
    return json.dumps({"resources": [{"resources": ["secrets"], "providers": providers}]})


def change(now: str, wanted: str, stored: str, size: int = 3) -> Situation:
    """No letters mean no encryption."""
    asked = cluster("stacked", size).facts(stored=frozenset(map(key, stored)))
    if now:
        flags, mounts = frozenset({((API, FLAG), FILE)}), frozenset({((API, "keys"), "/etc/keys")})
        asked.facts(flags=flags, mounts=mounts).each(ALL[:size], flags=KUBEADM_FLAGS | flags, mounts=mounts)
        asked.each(ALL[:size], files=frozenset({(FILE, text(now))}), encrypts_by=text(now))
    if not wanted:
        return asked.play("reconfigure", apiserver_args={FLAG: None})
    return asked.play(
        "reconfigure",
        apiserver_args={FLAG: FILE},
        apiserver_mounts={"keys": {"hostPath": "/etc/keys"}},
        files={FILE: text(wanted)},
    )


def plans() -> Stories:
    edited = change("a", "ba", "a").each(ALL, files=frozenset({(FILE, text("ba"))}), events=(FILE,))
    return {
        "Encryption is turned on": change("", "a-", "-"),
        "Encryption is turned on, on a single node": change("", "a-", "-", size=1),
        "Encryption is turned on, after the run died": until(change("", "a-", "-"), "write_manifest on cp2"),
        "A key is added behind the one that writes": change("a", "ab", "a"),
        "A key that all accept comes first": change("ab", "ba", "a"),
        "A new key comes first": change("a-", "ba-", "a-"),
        "A new key was put first by hand, and no server has read it": edited,
        "A key that nothing needs goes": change("ba-", "b", "b"),
        "Encryption is turned off once nothing needs it": change("-a", "", "-"),
    }


def refusals() -> Stories:
    other = {"files": frozenset({(FILE, text("ab"))}), "encrypts_by": text("ab")}
    return {
        "Encryption with no identity, for plain Secrets": change("", "a", "-"),
        "A key that stored objects need goes": change("ba", "b", "ab"),
        "The key that writes goes": change("a-", "b-", "-"),
        "A key gets another secret": change("a", "A", "a"),
        "Encryption is turned off": change("a-", "", "a"),
        "The file is no EncryptionConfiguration": change("a", "a", "a", size=1).set(files={FILE: "a: b"}),
        "The nodes' own files differ": change("a", "a", "a")
        .machine("cp2", **other)
        .play("reconfigure", files={}, apiserver_args={FLAG: FILE + "2"})
        .each(("cp1", "cp3"), files=frozenset({(FILE, text("a")), (FILE + "2", text("a"))}))
        .machine("cp2", files=frozenset({(FILE, text("ab")), (FILE + "2", text("ab"))})),
    }
