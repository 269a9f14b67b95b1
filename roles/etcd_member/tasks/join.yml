---
- name: Add the learner
  ansible.builtin.import_tasks: add.yml

- name: Start and promote it
  when: __etcd_member_learner.is_learner and not ansible_check_mode
  block:
    - name: Start etcd with the user's tasks
      ansible.builtin.include_tasks: "{{ etcd_member_start_tasks }}"
      vars:
        etcd_member_initial_cluster: "{{ __etcd_member_learner.initial_cluster }}"

    - name: Promote the learner
      ansible.builtin.import_tasks: promote.yml
  rescue:
    - name: Take the learner out again
      ansible.builtin.import_tasks: remove.yml

    - name: Fail
      ansible.builtin.fail:
        msg: >-
          {{ inventory_hostname }} has not joined, and its learner is removed again. Stop etcd there and move
          its data aside before the next try. The cause: {{ ansible_failed_result.msg | default('see above') }}
