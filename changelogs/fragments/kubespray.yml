---
minor_changes:
  - move_endpoint.yml - new playbook. It gives a cluster a stable ``controlPlaneEndpoint``, named in ``quorate_endpoint``.
  - scale.yml - on a Kubespray cluster, the workers' proxies, the endpoint and ``kubeadm-config.yaml`` follow the control
    plane, and a newcomer's kubelet is set up in Kubespray's way. Workers with such a proxy need PyYAML.
  - scale.yml - an API server that advertises the address of a leaver first restarts with its own.
  - A static pod that is changed starts as soon as the old one has gone, and no longer up to 15 s later.
bugfixes:
  - Clients behind a proxy with no health check no longer get 403 from an API server that has just restarted.
  - scale.yml - where the kubelets have an address of each family in ``--node-ip``, a newcomer's now has both too.
  - remediate.yml - a spare that died and was itself replaced is now cleaned if it comes back.
