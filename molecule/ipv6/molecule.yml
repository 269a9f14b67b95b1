---
# Hosts with no IPv4 address: a node joins, takes the endpoint over, the first one leaves, and the new one is upgraded.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
