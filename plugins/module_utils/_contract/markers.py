"""The progress markers that a node keeps about unfinished work whose traces nothing else shows."""

from __future__ import annotations

JOINING = "joining"
JOINING_WORKER = "joining as a worker"
LEAVING = "leaving"
# Followed by the name of a kubeconfig whose reader has not restarted yet.
REPOINTING = "repointing"
# The node's proxy may not have read its new list yet.
RELOADING_PROXY = "reloading proxy"
# The same for the haproxy and the keepalived of a control-plane node.
RELOADING_BALANCER = "reloading balancer"
# kubeadm has begun to upgrade the control plane, and the gate has not passed.
UPGRADING = "upgrading"
# Followed by the version for which kubeadm's preflight has passed.
PREFLIGHT = "preflight"
# The cluster had closed cluster-info to anonymous requests before kubeadm began, which opens it.
NO_ANONYMOUS = "no anonymous access"
# The kubelet has not restarted since its certificate was renewed.
RENEWING_KUBELET = "renewing kubelet"
# A restore has stopped something here. One host has begun to make, and has started, the new cluster.
RESTORING, BOOTSTRAPPING, BOOTSTRAPPED = "restoring", "restore founder", "restore founded"
# The bootstrap host has the new data directory ready.
BUILT = "restore built"
# Followed by what identifies the source of that restore, and then by its name for people.
SOURCE = "restore source"
# The user's hook has taken it out of the load balancer.
WITHDRAWN = "withdrawn"
# Begins the progress markers that hold only until this host's member starts or is cleaned away.
MEMBER_PREFIX = "member"
# The host has been given some of an external member's files.
JOINING_MEMBER = f"{MEMBER_PREFIX} joining"
# Begins the progress markers that count a first node's attempts, and so outlast its cleaning.
FIRST_PREFIX = "first"


# Followed by a playbook and its job: the host has had its turn. With the second, all have.
DONE, OVER = "done", "over"
# The host's maintenance has begun.
MAINTAINING = "maintaining"
# Followed by what has changed here first, and has not been watched for long enough yet.
SOAKING = "soaking"
# Its components may not have read a CA's extended certificate yet.
EXTENDING = "extending"
# Followed by the SHA-256 of the backup from which a control plane is rebuilt, beginning with this host.
REBUILDING = "rebuilding"
# That host has its keys and manifests.
EQUIPPED = "restore equipped"
