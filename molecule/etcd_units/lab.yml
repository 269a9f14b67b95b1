---
control_plane: [cp1]
etcd: [etcd1, etcd2, etcd3]
etcd_style: units
second_network: true
spares: [etcd4]
variables:
  quorate_lb_settle: 2
