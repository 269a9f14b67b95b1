---
control_plane: [cp1, cp2, cp3]
workers: [worker1]
mounted_files: true
etcd_args:
  quota-backend-bytes: "67108864"
# The lab's balancer takes 4 s to notice a server.
variables: {quorate_lb_settle: 5}
