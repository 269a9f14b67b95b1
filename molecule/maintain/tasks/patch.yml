---
- name: Restart the container runtime, as its upgrade would
  ansible.builtin.systemd_service:
    name: containerd
    state: restarted

- name: Note the host, and what still runs there
  ansible.builtin.shell: echo {{ inventory_hostname | quote }} $(pgrep -x etcd; pgrep -x kube-apiserver) >> /root/patched
  changed_when: true

- name: Ask for a reboot, as a new kernel would
  ansible.builtin.copy:
    dest: /run/reboot-required
    content: ""
    mode: "0644"
  when: inventory_hostname in needing_a_reboot | default([])
