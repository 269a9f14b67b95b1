---
major_changes:
  - "``maintain.yml`` drains, patches and reboots the hosts."
  - "``rotate.yml`` replaces the CAs, the service account key and the encryption key, and turns encryption on."
  - "``restore.yml`` brings a stacked control plane back on blank hosts, and ``verify_backup.yml`` proves that a fetched copy restores."
minor_changes:
  - >-
    ``reconfigure.yml`` changes the kubelets' configuration, refuses a flag that the binary does not know, and ends with
    the variables that would undo it.
  - "``quorate_soak`` watches the first changed host, and ``quorate_deadline`` ends a run with its change window."
  - "``renew_certs.yml`` extends a root CA with less than a year left, which restarts the control plane. Health warns of one."
  - "``restore.yml`` gives the API servers the encryption keys that a backup needs and holds."
  - Health gives versions, the leader, the database's size, the first expiry and the newest backup, also as metrics, with alert rules.
  - The lock outlasts a reboot.
breaking_changes:
  - >-
    ``backup.yml`` keeps only the newest ``quorate_backup_keep`` fetched copies of each host. To keep older ones, move or
    rename them before its next run.
  - >-
    After an unfinished run, ``restart.yml`` passes over what that has restarted. To restart everything all the same, set
    ``quorate_resume_within=0``.
  - Health's metrics have the label ``cluster``. If Prometheus adds one of that name, ours becomes ``exported_cluster``.
security_fixes:
  - >-
    A renewal checks the signature of the old certificate. A worker could have had a certificate of its own making signed
    by the cluster's CA.
