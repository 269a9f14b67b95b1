---
breaking_changes:
  - >-
    scale.yml and remediate.yml - a joining node must pass kubeadm's preflight, as with ``kubeadm join``, and the checks
    ``Swap``, ``Paths`` and ``Endpoint``. Mend what they name, or list the checks that you waived for kubeadm in
    ``quorate_ignore_preflight_errors``.
  - >-
    upgrade-cluster.yml - settings that only a node's own ``/var/lib/kubelet/config.yaml`` has now count as hand edits,
    where they were lost. Set ``quorate_hand_edits`` to ``keep``, or to ``drop`` as before.
  - >-
    upgrade-cluster.yml - kube-proxy and CoreDNS only get their new images. To have kubeadm write them anew from its
    templates, run ``kubeadm upgrade node phase addon all`` afterwards.
minor_changes:
  - upgrade-cluster.yml - kubeadm's preflight runs before anything changes. ``quorate_keep_addons`` leaves the add-ons alone.
  - A drain evicts the last Ready DNS server only once another is Ready, or after a minute.
  - On Kubespray, an upgrade or a reconfiguration names the variables that keep its next run from undoing the change.
  - A checksum may be given for one architecture, as ``kubeadm-1.33.4-arm64``.
bugfixes:
  - >-
    upgrade-cluster.yml - it installed a kube-proxy or CoreDNS that had been removed, replaced Kubespray's CoreDNS, pointed
    every kube-proxy at one node on Kubespray, and opened ``cluster-info`` to anonymous requests again.
  - upgrade-cluster.yml - the certificates of stacked etcd were not renewed.
  - upgrade-cluster.yml - an API server was pointed at a loopback address or a port at which its member did not listen.
  - upgrade-cluster.yml - probes were taken for hand edits after a change of ``--bind-address``.
  - upgrade-cluster.yml - ``ETCD_PROXY=off``, or a feature gate that the new kubeadm lacks, stopped the upgrade.
  - upgrade-cluster.yml - a Node or a ``kubernetesVersion`` without a version number ended in a traceback.
  - A kubelet with another ``healthzPort`` failed its gate, and an API server behind NAT counted as dead.
  - A component that kept exiting could go unnoticed for a minute before its rollback, and its Node turned NotReady.
  - A kubelet's ``--root-dir`` and ``podLogsDir`` were not followed, so a component that kept exiting was noticed late.
  - With etcd in Docker, each look at a host tried to start a container.
  - A second CRI socket on a host failed joins and upgrades.
  - A joining node's kubelet lacked the patches and flags of its peers.
  - A static pod that mounts a renewed kubeconfig, as kube-vip does, kept the old certificate.
  - health.yml - where no member can be asked, one without a process is now reported as down.
  - dnf 5 kept the repository's excludes, PyYAML was installed for the wrong one of two Pythons, and an expired signing key was not named.
