"""Real kubeadm and etcd nodes on one Linux machine. See docs/development/testing.md."""
