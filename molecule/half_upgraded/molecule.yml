---
# A node is rebuilt while one API server of three is upgraded.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
