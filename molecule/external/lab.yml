---
control_plane: [cp1, cp2]
etcd: [etcd1, etcd2, etcd3]
spares: [cp3, etcd4, etcd5]
