---
# No CA's key is on a node. The stacked member has a network of its own, and its log lies apart.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
