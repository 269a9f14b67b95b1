---
bugfixes:
  - >-
    When the hosts of one step needed different kinds of work, such as binaries for only one of them, Ansible could make
    a host's calls out of order. They now keep their order.
  - The plan now says where the margin during a step is less than the one after it, as while a member restarts.
    The report has that as ``margin_during``.
  - A run with nothing to do now removes an expired lock from a host that was away when the last run ended.
  - A learner that takes longer than ``quorate_timeout`` to replay the log is waited for, not removed again.
  - A healthy API server no longer passes for unhealthy just after an external etcd host has rebooted.
minor_changes:
  - A new node's API server, controller manager and scheduler start side by side.
  - While newcomers are prepared, only they are observed between steps.
