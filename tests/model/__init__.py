"""A model of a cluster, against which the real planners run. It shares no logic with them."""
