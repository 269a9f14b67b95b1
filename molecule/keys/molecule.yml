---
# One node and a worker: a CA is extended, and a backup from before a new encryption key is restored.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
