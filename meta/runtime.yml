---
requires_ansible: ">=2.18.0"
action_groups:
  etcd:
    - etcd_info
    - etcd_learner_add
    - etcd_member_remove
    - etcd_promote
plugin_routing:
  modules:
    etcd_info: {action_plugin: quorate.controlplane._module}
    etcd_learner_add: {action_plugin: quorate.controlplane._module}
    etcd_member_remove: {action_plugin: quorate.controlplane._module}
    etcd_promote: {action_plugin: quorate.controlplane._module}
