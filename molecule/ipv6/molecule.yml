---
# Hosts with no IPv4 address: a node joins, takes the endpoint over, and the first one leaves.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
