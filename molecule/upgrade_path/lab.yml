---
control_plane: [cp1]
version: 1.31.4
etcd_version: 3.5.16
later_versions: [1.32.3, 1.33.4, 1.34.3]
# Nobody else serves meanwhile, so there is no reason to wait for the balancer.
variables: {quorate_lb_settle: 0}
