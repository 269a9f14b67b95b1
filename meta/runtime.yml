---
requires_ansible: ">=2.18.0"
action_groups:
  etcd:
    - etcd_info
    - etcd_learner_add
    - etcd_member_remove
    - etcd_promote
# For a module with no action plugin, ansible-core 2.18 looks for one named like the part before the first
# underscore, and warns if that part is empty. So the private modules name the plugin that they get anyway.
plugin_routing:
  modules:
    _backup: {action_plugin: ansible.legacy.normal}
    _cluster: {action_plugin: ansible.legacy.normal}
    _donor: {action_plugin: ansible.legacy.normal}
    _install: {action_plugin: ansible.legacy.normal}
    _join: {action_plugin: ansible.legacy.normal}
    _lock: {action_plugin: ansible.legacy.normal}
    _maintain: {action_plugin: ansible.legacy.normal}
    _node: {action_plugin: ansible.legacy.normal}
    _observe: {action_plugin: ansible.legacy.normal}
    _recover: {action_plugin: ansible.legacy.normal}
    _renew: {action_plugin: ansible.legacy.normal}
    _upgrade: {action_plugin: ansible.legacy.normal}
