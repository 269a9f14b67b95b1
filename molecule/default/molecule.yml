---
# Stacked: one node grows to three, and then the first node is replaced.
scenario:
  test_sequence:
    - create
    - side_effect grow.yml
    - converge
    - idempotence
    - verify tests/test_grown.py
    - side_effect replace.yml
    - converge
    - idempotence
    - verify tests/test_replaced.py
    - destroy
