---
control_plane: [cp1]
spares: [cp2, cp3, cp4]
