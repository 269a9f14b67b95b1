"""The procedures in kubeadm's and etcd's documentation, as a script: over SSH, one node at a time.

It has the SSH settings of the lab's inventory, and takes the guides' own precautions. It lets each API server
settle and takes a snapshot as the collection does. It has no lock, no undo, and cannot be resumed.
"""
