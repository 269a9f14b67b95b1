---
control_plane: [cp1]
workers: [worker1]
variables:
  quorate_lb_settle: 1
