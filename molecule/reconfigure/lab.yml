---
control_plane: [cp1, cp2, cp3]
