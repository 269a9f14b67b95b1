---
control_plane: [cp1, cp2, cp3]
# The lab's balancer takes 4 s to notice a server.
variables: {quorate_lb_settle: 5}
