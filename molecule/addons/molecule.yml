---
# A cluster with its usual parts and years of habits, under stock Ansible: an upgrade, then a replacement.
scenario:
  test_sequence:
    - create
    - verify tests/before
    - side_effect
    - converge
    - idempotence
    - verify tests/upgraded
    - verify tests/replaced
    - destroy
