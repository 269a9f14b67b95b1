---
control_plane: [cp1, cp2, cp3]
spares: [cp4]
etcd_args:
  quota-backend-bytes: "33554432"
