"""The procedures in kubeadm's and etcd's documentation, as a script: over SSH, one node at a time.

It has the SSH settings of the lab's inventory, polls for readiness, and never sleeps. It takes a snapshot
where the collection does. It has no lock, no preflight and no undo, and cannot be resumed.
"""
