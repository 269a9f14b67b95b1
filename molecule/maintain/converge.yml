---
- name: Reconfigure the kubelets
  ansible.builtin.import_playbook: ../../playbooks/reconfigure.yml
  vars:
    quorate_kubelet_config: {maxPods: 99}
