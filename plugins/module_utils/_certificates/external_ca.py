"""Signing requests for a CA whose key is on no node, and the checks of what comes back."""

from __future__ import annotations

import re
from typing import Mapping, Sequence

from .._contract import operations as ops
from .._contract.errors import Refused
from .._pki import pki, x509
from .._pki.openssl import memory_file
from .._system.command import attempt
from . import certificates

# By their names in a request, and as `openssl verify` calls them.
_USAGES = {pki.SERVER: ("serverAuth", "sslserver"), pki.CLIENT: ("clientAuth", "sslclient")}


@ops.handles(ops.RequestCertificates)
def request(names: Mapping[str, Sequence[str]]) -> ops.Result:
    """For these paths, with these names added, and for all that a joining node has only from a stand-in."""
    requests = []
    for leaf in certificates.leaves():
        if leaf.path in names or pki.is_provisional(leaf.pem()):
            old, added = x509.first(leaf.pem()), names.get(leaf.path, ())
            facts = {
                "common_name": old.common_name,
                "organizations": old.organizations,
                "names": [*old.names, *added],
            }
            usages = [usage for usage, _purpose in _usages(old)]
            csr = pki.request(leaf.pem(), leaf.key_pem(), added)
            requests.append({"path": leaf.path, "ca": leaf.ca, "csr": csr, "usages": usages, **facts})
    return {"changed": False, "requests": requests}


def checked(leaf: certificates.Leaf, answer: str) -> str:
    """The certificates in the answer, if the first can take the place of the one that the leaf has."""
    chain = b"".join(each.strip() + b"\n" for each in certificates.CERTIFICATE.findall(answer.encode()))
    problem = _problem(leaf, chain) if chain else "is missing: set signed_certificate to it, as PEM"
    if problem:
        raise Refused(f"The external CA's certificate for {leaf.path} {problem}. Correct quorate_sign_tasks.")
    return chain.decode()


def _problem(leaf: certificates.Leaf, chain: bytes) -> str:
    old, new = x509.first(leaf.pem()), x509.first(chain)
    if new.public_key != old.public_key:
        return "is for another key"
    if (new.common_name, set(new.organizations)) != (old.common_name, set(old.organizations)):
        return "has another common name or organization than its request"
    lacking = sorted({*map(str.lower, old.names)} - {*map(str.lower, new.names)})
    if lacking:
        return f"lacks the names {', '.join(lacking)}"
    with memory_file(chain) as file:
        for usage, purpose in _usages(old) or [("", "any")]:
            trust = ("-partial_chain", "-no-CApath", "-CAfile", leaf.ca, "-untrusted", file)
            done = attempt("openssl", "verify", *trust, "-purpose", purpose, file)
            if done.returncode:
                why = "".join(re.findall(r"lookup: *(.*)", (done.stdout + done.stderr).decode())[:1])
                return f"is not valid under {leaf.ca}{usage and f' for {usage}'} ({why})"
    return ""


def _usages(certificate: x509.Certificate) -> list[tuple[str, str]]:
    extension = certificate.extensions.get(x509.EXTENDED_KEY_USAGE)
    return [names for usage, names in _USAGES.items() if extension and usage in extension.value]
