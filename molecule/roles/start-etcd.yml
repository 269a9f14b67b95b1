---
- name: Tell etcd whom to join
  ansible.builtin.lineinfile:
    path: /etc/etcd.env
    regexp: ^{{ item.key }}=
    line: "{{ item.key }}={{ item.value }}"
  with_dict:
    ETCD_INITIAL_CLUSTER: "{{ etcd_member_initial_cluster }}"
    ETCD_INITIAL_CLUSTER_STATE: existing

- name: Start it
  ansible.builtin.systemd_service:
    name: etcd
    state: started
    no_block: true
  when: not forget_to_start | default(false)
