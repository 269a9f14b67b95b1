---
control_plane: [cp1, cp2, cp3]
version: 1.32.3
later_versions: [1.33.4]
apt: true
# The lab's balancer takes 4 s to notice a server.
variables: {quorate_lb_settle: 5}
