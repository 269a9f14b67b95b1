---
# A cluster and an inventory by Kubespray's conventions: the first node is replaced, alive and then dead.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
