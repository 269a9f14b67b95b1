---
minor_changes:
  - The stdout callback ``quorate.controlplane.progress`` prints only the plan, the steps and your own tasks.
  - A failure ends with its cause and the state of the cluster, and an interruption with the step that was under way.
  - "``--diff`` shows the content of an audit policy, and of other files that can hold no key."
  - A run prints fewer lines of Ansible's own. Its summary no longer repeats the steps; the callback and the report have their times.
bugfixes:
  - A run that waits for the cluster to settle looks ever less often. It printed hundreds of lines, and loaded the hosts.
  - Two playbooks in one command no longer clash when only the first visits workers.
  - A restore that has ended no longer says that the API is away.
  - The suggestion for an unknown variable names no other component's.
