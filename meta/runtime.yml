---
requires_ansible: ">=2.18.0"
action_groups:
  etcd:
    - etcd_info
    - etcd_learner_add
    - etcd_member_remove
    - etcd_promote
