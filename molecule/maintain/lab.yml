---
control_plane: [cp1, cp2, cp3]
workers: [worker1, worker2]
addons: true
variables:
  quorate_lb_settle: 5
  quorate_worker_batch: 2
