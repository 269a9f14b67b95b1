---
# Changes that pass /healthz and would break the cluster, and nodes that die in the middle of a restart.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
