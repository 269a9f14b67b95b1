---
control_plane: [cp1]
workers: [worker1]
spares: [cp2]
endpoint: ""
keepalived: [cp1, cp2]
mounted_files: true
variables: {quorate_endpoint: 10.77.0.100, quorate_lb_settle: 1}
