---
breaking_changes:
  - >-
    health.yml - a control-plane Node that is not Ready is now an error, as are API servers that disagree on encryption
    keys or token issuers. Monitoring that goes by the exit status will alert on them.
  - >-
    reconfigure.yml - replacing a service account issuer, audience or key in one run fails its gate, since the tokens
    of running pods would stop working. Add the new one, then put it first, then drop the old one.
minor_changes:
  - health.yml - new condition ``PortsOpen``, and the warning ``FilesDiffer``.
bugfixes:
  - >-
    A change that locked out the kubelet, the controller manager, the scheduler or service accounts spread to every
    API server. It is now rolled back on the first.
  - >-
    reconfigure.yml - reads of new Secrets failed while encryption was turned on or its key changed. The change is now
    rolled in phases, and one that drops a key which stored data needs is refused.
  - >-
    A node whose new kubelet failed, or that died during a restart, was left without parts of its control plane.
    Parked manifests now return by themselves, and a kubelet that would not start is found before anything stops.
  - >-
    SIGTERM could leave an iptables rule that blocked a port for good. Rules are now labelled, reported and swept.
    One that an earlier release left has no label: look for ``REJECT`` on port 6443 or 2379 in ``iptables -S INPUT``.
