---
# A single node walks from Kubernetes 1.31 to 1.34 in one run, and keeps etcd 3.5.
scenario:
  test_sequence: [create, verify tests/before, side_effect, converge, idempotence, verify tests/after, destroy]
