---
minor_changes:
  - The roles have argument specs. They are still private to the playbooks.
