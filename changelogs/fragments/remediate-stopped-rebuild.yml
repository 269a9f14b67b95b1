---
bugfixes:
  - remediate.yml - when a host dies during the rebuild of another, its replacement no longer begins by starting
    the half-rebuilt control plane again. That failed at the broken component's gate, and used up an attempt.
