---
# One member, and every reason for which a second must not join.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
