---
# Workers join and leave.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
