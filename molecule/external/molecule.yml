---
# External etcd: three members grow to five and shrink again, and hosts are replaced.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
