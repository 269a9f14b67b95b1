---
control_plane: [cp1]
spares: [cp2, worker1]
second_network: true
variables:
  quorate_lb_settle: 2
