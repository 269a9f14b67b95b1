---
bugfixes:
  - A run that began just after an outage refused if a controller manager had exited over a request that failed as it
    took over. It now waits for that component.
  - The same happened if its shutdown messages hid the line that says that it had lost its lease.
  - With containerd, a component that had only just exited was reported with the exit code 0.
