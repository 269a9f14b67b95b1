---
# keepalived and haproxy in static pods. The holder of the address is restarted, upgraded and replaced.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
