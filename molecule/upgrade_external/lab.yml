---
control_plane: [cp1, cp2, cp3]
etcd: [etcd1, etcd2, etcd3]
workers: [worker1, worker2]
etcd_version: 3.4.23
later_versions: [1.34.3]
later_etcd_versions: [3.5.16, 3.5.30, 3.5.33, 3.6.16, 3.7.0]
apiserver_args:
  shutdown-delay-duration: 10s
  shutdown-watch-termination-grace-period: 5s
  runtime-config: admissionregistration.k8s.io/v1beta1=true
# The lab's balancer takes 4 s to notice a server.
variables: {quorate_lb_settle: 5}
