---
bugfixes:
  - A run that began just after an outage refused because a controller manager or scheduler had exited over its lease,
    or because a component was still starting. It now waits up to 90 s for that component.
