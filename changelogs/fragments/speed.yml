---
minor_changes:
  - Hosts no longer need the Python package requests.
  - Runs take less processor time on each host.
  - The control planes of several joining nodes start side by side, in one ``start_control_plane`` step.
  - With a new minor version of Kubernetes, a patch release of stacked etcd is installed in each node's ``upgrade_kubelet``
    step, so that node's API server leaves service twice and not three times.
bugfixes:
  - A restarted static pod was often away for 10 to 15 s more, because its manifest came back before the kubelet would start it.
  - Fetching a release could hold up etcd's writes, and so API requests, for over a second. Programs and backups now reach the disk in small pieces.
