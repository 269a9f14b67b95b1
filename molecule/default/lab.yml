---
control_plane: [cp1]
workers: [worker1]
spares: [cp2, cp3, cp4]
version: 1.32.3
later_versions: [1.33.4]
addons: true
mounted_files: true
