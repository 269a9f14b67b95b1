---
control_plane: [cp1, cp2, cp3]
workers: [worker1]
spares: [cp4]
version: 1.32.3
later_versions: [1.33.4]
addons: true
balancer_pods: true
endpoint: 10.77.0.100:8443
variables:
  quorate_lb_settle: 5
