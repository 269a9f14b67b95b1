---
bugfixes:
  - >-
    etcd_promote - with ``follow_progress``, as the playbooks use it, the module waited without end for a learner
    that hung while it was being sent the database. It now times out.
  - >-
    upgrade-cluster.yml, scale.yml - the time to plan grew with the square of the number of workers. It is now linear.
