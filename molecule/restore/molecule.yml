---
# Backups, both kinds of restore, and a database that is out of space.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
