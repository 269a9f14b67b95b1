---
# Renewal in the external layout, then a rescue of expired certificates in both layouts.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
