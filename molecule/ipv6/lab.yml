---
control_plane: [six1]
spares: [six2]
version: 1.32.3
later_versions: [1.33.4]
endpoint: "[fd77::11]:6443"
variables: {quorate_lb_settle: 1}
