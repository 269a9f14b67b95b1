---
kubespray: true
control_plane: [cp1, cp2, cp3]
etcd: [cp1, cp2, cp3]
workers: [worker1, worker2]
spares: [cp4]
endpoint: 10.77.0.11:6443
hostnames: {cp1: debian-a, cp4: debian-d}
node_names: {cp2: second}
variables: {quorate_lb_settle: 2}
