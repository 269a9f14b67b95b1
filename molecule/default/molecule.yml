---
# Stacked: one node grows to three, and then the first node is replaced.
scenario:
  test_sequence:
    - create
    - side_effect
    - converge
    - idempotence
    - verify tests/grown
    - side_effect replace.yml
    - converge
    - idempotence
    - verify tests/replaced
    - destroy
