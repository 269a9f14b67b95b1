---
control_plane: [cp1]
workers: [worker1]
spares: [worker2, worker3, worker4]
addons: true
