---
control_plane: [cp1, cp2, cp3]
workers: [worker1]
spares: [cp4]
later_versions: [1.34.3, 1.35.4, 1.36.3, 1.37.2]
later_etcd_versions: [3.5.33, 3.6.16, 3.7.0]
addons: true
coredns: 1.12.0
apiserver_args:
  shutdown-delay-duration: 10s
  shutdown-watch-termination-grace-period: 5s
variables: {quorate_lb_settle: 5}
