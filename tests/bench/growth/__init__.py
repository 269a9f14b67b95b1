"""How cost grows with the cluster and its database. See docs/development/growth.md."""
