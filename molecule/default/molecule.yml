---
# Stacked, with add-ons: one node is upgraded and grows to three, the first is replaced, and a backup is restored.
scenario:
  test_sequence:
    - create
    - verify tests/upgraded
    - side_effect
    - converge
    - idempotence
    - verify tests/grown
    - side_effect replace.yml
    - converge
    - idempotence
    - verify tests/replaced
    - verify tests/restored
    - destroy
