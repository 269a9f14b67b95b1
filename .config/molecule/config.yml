---
# Every scenario starts the lab of its lab.yml, and runs real playbooks on the lab's own inventory.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.lab/inventory.yml
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/playbooks/collections
  playbooks:
    create: ../common/create.yml
    destroy: ../common/destroy.yml
verifier:
  name: testinfra
  options:
    exitfirst: true
    verbose: true
    capture: "no"
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
