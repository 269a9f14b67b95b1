---
# External etcd in static pods, as in kubeadm's guide, under every playbook.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
