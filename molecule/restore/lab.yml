---
control_plane: [cp1, cp2, cp3]
workers: [worker1]
mounted_files: true
etcd_args:
  quota-backend-bytes: "67108864"
