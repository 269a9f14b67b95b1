---
# Flags, mounts and files on three stacked nodes, then on one.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
