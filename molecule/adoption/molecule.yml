---
# A new user's way: one node with no endpoint gets a floating address, and is then replaced.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
