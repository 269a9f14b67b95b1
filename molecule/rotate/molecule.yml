---
# Every key and CA is rotated under load, and the run is killed in each phase.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
