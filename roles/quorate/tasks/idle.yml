---
# For a host that has no call in this turn.
[]
