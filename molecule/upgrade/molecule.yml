---
# Stacked, from apt: Kubernetes 1.32.3 to 1.33.4 with etcd 3.5.16 to 3.5.30, after all that must stop it.
scenario:
  test_sequence: [create, verify tests/before, side_effect, converge, idempotence, verify tests/after, destroy]
