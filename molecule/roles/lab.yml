---
control_plane: [cp1, cp2]
etcd: [etcd1, etcd2, etcd3]
