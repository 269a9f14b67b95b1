"""The step that a running playbook is in, read from its output."""

from __future__ import annotations

import re
from dataclasses import dataclass

# Each kind of step, by its title. The first host in the group is the one that is being changed.
TITLES = {
    "install": r"Install .* on (\w+)",
    "equip": r"Give (\w+)",
    "check_peers": r"Prove that (\w+)",
    "join_member": r"Add (\w+) to etcd",
    "start_control_plane": r"Start the control plane on (\w+)",
    "repoint_apiserver": r"Restart the API server on (\w+)",
    "record_endpoints": r"Record the members in kubeadm-config()$",
    "snapshot": r"Take a verified snapshot on (\w+)",
    "stop_control_plane": r"(?:Drain|Withdraw) (\w+)",
    "remove_member": r"Remove the member (\w+)",
    "clean": r"Clean (\w+)",
    "record_initial_cluster": r"Record the members in etcd's settings on (\w+)",
    "fetch": r"Fetch .* on (\w+)",
    "upgrade_etcd": r"Upgrade etcd on (\w+)",
    "pin_etcd": r"Pin etcd()",
    "upgrade_control_plane": r"Upgrade the control plane on (\w+)",
    "upgrade_kubelet": r"Upgrade the kubelet on (\w+)",
    "join_workers": r"Join workers: (\w+)",
    "remove_workers": r"Remove workers: drain, reset and delete (\w+)",
    "maintain": r"Maintain (\w+)",
    "reconfigure_kubelet": r"Restart the kubelet on (\w+) with a new",
    "make_keys": r"Make a new .* on (\w+)",
    "stage_keys": r"Hand the new keys to (\w+)",
    "accept_keys": r"Accept the new .* on (\w+)",
    "use_keys": r"Use the new .* on (\w+)",
    "publish_keys": r"Update .*the tokens in Secrets()",
    "rewrite_objects": r"Store every encrypted object anew()",
    "drop_keys": r"Drop the old .* on (\w+)",
    "extend_ca": r"Extend .* on (\w+)",
    "follow_balancer": r"Reload haproxy and keepalived on (\w+)",
    "offer_address": r"Start keepalived on (\w+)",
}
_HEADING = re.compile(r"(?m)^TASK \[Step \d+ of \d+: (.*)\] \*+$")
_AFTER = re.compile(r"(?m)^TASK \[.* : (Observe|Plan)\]")


@dataclass(frozen=True)
class Step:
    title: str
    # Empty for a kind that gets no faults.
    kind: str
    # Empty for a step that changes the cluster as a whole.
    host: str
    # The voters that may fail during the step, as the plan printed it.
    margin: int
    # Where its heading ends in the output.
    position: int

    def is_over(self, output: str) -> bool:
        return bool(_AFTER.search(output, self.position))


def latest(output: str) -> Step | None:
    heading = next(reversed(list(_HEADING.finditer(output))), None)
    if not heading:
        return None
    title = heading.group(1)
    kind, host = next(
        ((kind, found.group(1)) for kind, pattern in TITLES.items() if (found := re.match(pattern, title))),
        ("", ""),
    )
    outlooks = re.findall(rf"\d+\. {re.escape(title)}\n +why: (.*)", output)
    margins = re.findall(r"margin (\d)|NO MARGIN", outlooks[-1]) if outlooks else []
    return Step(title, kind, host, min((int(each or 0) for each in margins), default=0), heading.end())
