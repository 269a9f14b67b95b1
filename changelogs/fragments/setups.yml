---
minor_changes:
  - >-
    On a cluster made by Kubespray, ``access_ip``, ``access_ip6`` and ``bin_dir`` are read, and a new Node
    takes its inventory name where the other Nodes did. ``ip6`` is read where the members use IPv6.
  - >-
    ``scale.yml`` and ``remediate.yml`` warn where a proxy that is not Kubespray's, kube-vip or keepalived
    must follow a change. A plan announces the restart of the node that holds the endpoint's address.
bugfixes:
  - >-
    An etcd with its JSON gateway off, its own authentication on, or no TLS is refused by name. It was taken
    for one without quorum, which ``restore.yml`` would then stop.
  - >-
    An API server whose ``--advertise-address`` leads to another node is no longer restarted, since its gate
    passed on the other's answer. No control-plane node joins or leaves beside it.
  - >-
    ``scale.yml`` refuses a removal that would leave a worker's proxy with too few API servers, take the
    last kube-vip away, or cut off a kubeconfig that names the leaver by another name or address.
  - >-
    ``scale.yml`` refuses, before it changes anything, joins and removals that failed halfway: with a second
    address in etcd's settings, an address of the wrong family, a missing key of the front proxy's or etcd's
    CA, ``--wal-dir`` on a host to rebuild, or an events etcd on a leaver.
  - The plan shows a newcomer's client URL with the members' port, where that is not 2379.
