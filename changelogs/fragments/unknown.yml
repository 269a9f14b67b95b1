---
bugfixes:
  - A member that was silent on its client port, but still voted, was restarted before a dead one, which ended the
    quorum. What cannot be asked now counts neither as up nor as down, in the plan and on the node.
  - An API server that answered 401 or timed out was stopped without the check that another one serves.
  - An etcd that could not be asked, as with a server certificate that lacks ``clientAuth``, passed for one without
    quorum. ``health.yml`` now advises a restore, and ``restore.yml`` begins one without
    ``quorate_restore_despite_quorum``, only on proof that the quorum is lost.
  - After a failed defragmentation or upgrade step, an API server that serves is put back into the load balancer.
  - Lost hosts that came back after a restore were taken for the real cluster. The wanted hosts now decide. Every
    playbook that changes the cluster first withdraws and stops such hosts, if they are in ``quorate_remove``.
