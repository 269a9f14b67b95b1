---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. The README lists its playbooks.
    fragments:
      - first.yml
    modules:
      - description: Change flags of kube\-apiserver, or restart it, one node at a
          time
        name: apiserver_rolling_restart
        namespace: ''
      - description: List an etcd cluster's members, each probed itself
        name: etcd_info
        namespace: ''
      - description: Add a learner to an etcd cluster
        name: etcd_learner_add
        namespace: ''
      - description: Remove one member from an etcd cluster, if quorum allows
        name: etcd_member_remove
        namespace: ''
      - description: Promote an etcd learner once it has really caught up
        name: etcd_promote
        namespace: ''
    release_date: '2026-12-25'
