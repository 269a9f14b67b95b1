---
minor_changes:
  - The manual has a reference of all playbooks, variables and modules, a page of refusals, and pages on the
    architecture and on contributing.
