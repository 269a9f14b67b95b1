---
control_plane: [cp1, cp2]
workers: [worker1]
spares: [cp3, cp4, cp5]
addons: true
variables:
  quorate_lb_settle: 2
  quorate_lock_ttl: 10
