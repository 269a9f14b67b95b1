---
control_plane: [cp1]
etcd: [etcd1, etcd2, etcd3]
etcd_style: pods
spares: [cp2, etcd4]
etcd_version: 3.5.16
later_etcd_versions: [3.5.30]
variables:
  quorate_lb_settle: 2
