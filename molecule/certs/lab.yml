---
control_plane: [cp1, cp2, cp3]
etcd: [etcd1, etcd2, etcd3]
workers: [worker1]
