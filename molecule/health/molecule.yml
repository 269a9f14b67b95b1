---
# Each condition and reason, brought about by a real fault and then cleared.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
