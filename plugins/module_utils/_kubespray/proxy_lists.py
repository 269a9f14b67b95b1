"""The servers behind one port in a configuration file of nginx or haproxy. Pure."""

from __future__ import annotations

import re
from typing import Collection, Iterator, Mapping, NamedTuple

from .._contract.addresses import host_of, port_of, url

NGINX, HAPROXY = "nginx", "haproxy"
_SECTION = re.compile(r"(?m)^(?=[ \t]*(?:global|defaults|frontend|backend|listen)\b)")


class Entry(NamedTuple):
    """One server, and where its statement stands in the text. An empty span cannot be edited."""

    server: str
    start: int = 0
    end: int = 0


def entries(program: str, text: str, port: int) -> list[Entry]:
    """Without those that are switched off."""
    code = re.sub(r"#.*", lambda comment: " " * len(comment.group()), text)
    return list((_haproxy if program == HAPROXY else _nginx)(code, port))


def rewrite(program: str, text: str, port: int, add: Mapping[str, str], drop: Collection[str]) -> str:
    """`add` has addresses by host name. Each gets the port and the options of the last entry."""
    found = entries(program, text, port)
    last = found[-1]
    indent = re.sub(r"\S.*", "", text[text.rfind("\n", 0, last.start) + 1 : last.start])
    options = text[last.start : last.end].rpartition(last.server)[2]
    listed, lines = {host_of(entry.server) for entry in found}, ""
    for name, address in add.items():
        label = re.sub(r"[^\w.:-]", "_", name) + " " if program == HAPROXY else ""
        server = url(address, port_of(last.server, 6443)).partition("//")[2]
        lines += "" if address in listed else f"\n{indent}server {label}{server}{options}"
    end = _line_end(text, last.end)
    text = text[:end] + lines + text[end:]
    for entry in reversed(found):
        if host_of(entry.server) in drop:
            before, after = text[: entry.start], text[entry.end :]
            alone = re.search(r"\n[ \t]*\Z", before) if re.match(r"[ \t]*(\n|\Z)", after) else None
            text = before[: alone.start() if alone else None] + after
    return text


def _line_end(text: str, position: int) -> int:
    """Past a comment that follows, but not past another statement."""
    rest = re.match(r"[ \t]*#.*", text[position:])
    return position + (rest.end() if rest else 0)


def _nginx(code: str, port: int) -> Iterator[Entry]:
    for block in re.findall(r"\bserver\s*\{([^{}]*)\}", code):
        target = re.search(r"\bproxy_pass\s+([^\s;]+)", block)
        if target and re.search(rf"\blisten\s+(\S*:)?{port}[\s;]", block):
            upstream = re.search(rf"\bupstream\s+{re.escape(target.group(1))}\s*\{{([^{{}}]*)\}}", code)
            if upstream:
                for each in re.compile(r"\bserver\s+([^\s;]+)([^;]*);").finditer(code, *upstream.span(1)):
                    if "down" not in each.group(2).split():
                        yield Entry(each.group(1), *each.span())
            elif ":" in target.group(1):
                yield Entry(target.group(1))
            return


def _haproxy(code: str, port: int) -> Iterator[Entry]:
    starts = [match.start() for match in _SECTION.finditer(code)]
    sections = {(start, end): code[start:end] for start, end in zip(starts, [*starts[1:], len(code)])}
    for span, section in sections.items():
        binds = ",".join(re.findall(r"(?m)^[ \t]*bind[ \t]+(\S+)", section)).split(",")
        if any(each.endswith(f":{port}") for each in binds):
            names = re.findall(r"(?m)^[ \t]*default_backend[ \t]+(\S+)", section)
            backends = [
                at for at, text in sections.items() for n in names if text.split()[:2] == ["backend", n]
            ]
            statement = re.compile(r"(?m)^[ \t]*(server[ \t]+\S+[ \t]+(\S+)((?:[ \t]+\S+)*))")
            for at in sorted((span, *backends)):
                for each in statement.finditer(code, *at):
                    if "disabled" not in each.group(3).split():
                        yield Entry(each.group(2), *each.span(1))
            return
