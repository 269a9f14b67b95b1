---
bugfixes:
  - remediate.yml - a control plane that serves is no longer drained and stopped while the rebuild of another host
    has that one out of service. The earlier rebuild is finished first.
  - remediate.yml - a restart that was cut short, and did not bring its component up, no longer fails the rebuild or
    replacement of another host.
