---
# External etcd: 3.4 to 3.5 on etcd alone, a patch release with Kubernetes 1.33 to 1.34, then 3.7.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
