---
bugfixes:
  - A run that began just after an outage refused because a controller manager or scheduler had exited over its lease,
    or because a component was still starting. It now waits for that component.
  - A run stopped between steps if the kubelet held such a component back for over 90 s. It now outwaits the back-off.
