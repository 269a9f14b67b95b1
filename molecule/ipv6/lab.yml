---
control_plane: [six1]
spares: [six2]
endpoint: "[fd77::11]:6443"
variables: {quorate_lb_settle: 1}
