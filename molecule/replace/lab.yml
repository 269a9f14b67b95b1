---
control_plane: [cp1, cp2, cp3]
workers: [worker1]
spares: [cp4, cp5]
