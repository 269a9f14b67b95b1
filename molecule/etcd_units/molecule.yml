---
# etcd under systemd, with flags, another env file and --config-file. An events etcd runs beside it.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
