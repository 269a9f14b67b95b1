---
breaking_changes:
  - >-
    restore.yml - a version of Kubernetes or etcd that is newer than the tested ones is refused. Set
    ``quorate_allow_untested=true`` to restore all the same.
  - >-
    upgrade-cluster.yml - before etcd 3.6, each member needs an ``etcdutl`` of 3.5.32 or later. Put it beside ``etcd`` in
    ``quorate_install_directory``, or name ``V2Store`` in ``quorate_ignore_preflight_errors``.
minor_changes:
  - Kubernetes 1.35 to 1.37 are supported.
  - etcd 3.6 and 3.7 are supported. An upgrade adds the hops that they need, moves their flags, and checks the v2 store first.
  - >-
    upgrade-cluster.yml - removed flags and feature gates, cgroup v1 and too old a container runtime are found before the
    first change. A v1beta3 ``kubeadm-config`` is migrated.
  - upgrade-cluster.yml - ``--check`` shows the whole plan. For that it fetches kubeadm and the kubelet to a temporary place.
  - Every playbook names a version that is newer than the tested ones.
bugfixes:
  - With ansible-core 2.18, a host that had just died could end the run in a traceback.
  - A program that ``quorate_install_directory`` lacks is named before any change, also with ``--check``.
  - scale.yml - departed members stayed in ``httpEndpoints`` of ``kubeadm-config``.
