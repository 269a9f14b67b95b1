---
# The public roles, from plain plays.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
