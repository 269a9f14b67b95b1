---
argument_specs:
  main:
    short_description: Change or restart kube-apiserver, one node at a time
    description: It takes turns, gates and rolls back as M(quorate.controlplane.apiserver_rolling_restart) does.
    options:
      apiserver_flags:
        description: Flags by name. A list repeats the flag, and V(null) removes it.
        type: dict
        default: {}
      apiserver_mounts:
        description: Mounts by name, as in C(quorate_apiserver_mounts).
        type: dict
        default: {}
      apiserver_files:
        description: Content by path on the node. It is rolled back with the manifest.
        type: dict
        default: {}
        no_log: true
      apiserver_restart:
        description: Restart even if nothing changes.
        type: bool
        default: false
      apiserver_timeout:
        description: Seconds for each wait.
        type: float
        default: 240
      apiserver_settle:
        description: Seconds for which the new process must stay healthy.
        type: float
        default: 10
