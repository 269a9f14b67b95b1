---
major_changes:
  - >-
    The floating address of kube-vip or keepalived moves to another node before an API server stops. Joining nodes
    get the static pods, and the lists of haproxy and keepalived follow. A hook that moved the address can go.
    ``health.yml`` warns of a node on which kube-vip or keepalived does not run.
  - >-
    External etcd may run in static pods, or take its settings from its unit, any environment file or
    ``--config-file``. Peers named by DNS, ``--wal-dir``, a second address and an etcd for events are no longer refused.
  - With ``quorate_sign_tasks``, nodes join and certificates are renewed under a CA whose key is on no node.
  - >-
    ``scale.yml`` joins workers if ``quorate_join_workers`` is set. It drains, resets and deletes a worker in
    ``quorate_remove``, which it used to refuse.
bugfixes:
  - A live member with its flags in ``ExecStart`` was said to be run by no host, with the advice to remove it.
  - >-
    A control plane that joined on the host of a running member could move aside or replace that member's
    certificates, or take their directory from its user.
