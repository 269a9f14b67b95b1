---
# Each remedy, from a first node that never came up to a lost quorum.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
