---
# Backups are fetched, pruned and verified. Then every control-plane host is lost, twice.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
