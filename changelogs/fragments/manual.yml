---
minor_changes:
  - The manual has a reference of all playbooks, variables and modules, recipes, a runbook, and pages on the
    architecture and on contributing.
