---
# Stacked, with add-ons: Kubernetes 1.33 to 1.37 and etcd 3.5 to 3.7 in one run, and then a cluster's life there.
scenario:
  test_sequence: [create, verify tests/before, side_effect, converge, idempotence, verify tests/after, destroy]
