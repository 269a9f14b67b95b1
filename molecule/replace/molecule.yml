---
# Stacked: three nodes grow to five and shrink again, with dead hosts and interrupted runs.
scenario:
  test_sequence: [create, side_effect, converge, idempotence, verify, destroy]
