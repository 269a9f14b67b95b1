---
breaking_changes:
  - >-
    restore.yml - it uses etcd's own ``etcdutl`` or ``etcdctl``, from the member's image or from beside its binary. With an
    etcd before 3.4.27 or 3.5.10, put a later one into ``/usr/local/bin`` on the etcd hosts. ``health.yml`` and ``backup.yml``
    name the hosts that lack it.
minor_changes:
  - The roles ``apiserver`` and ``etcd_member`` can be used in your own plays.
  - apiserver_rolling_restart - the new options ``mounts`` and ``files``.
  - Messages use plainer words, so a plan's digest may differ from that of an earlier release.
