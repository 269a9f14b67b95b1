---
breaking_changes:
  - >-
    scale.yml, upgrade-cluster.yml, remediate.yml - like ``kubectl drain``, a run now refuses to delete pods with no
    controller or with ``emptyDir`` data, and names them before its first change. To upgrade, run the playbook with
    ``--check`` and move the pods that it names. To delete them as before, set ``quorate_drain_force=true`` and
    ``quorate_drain_delete_emptydir_data=true``, also where cron runs remediate.yml.
minor_changes:
  - >-
    scale.yml, remediate.yml - a host can join while an upgrade is half done. It gets the older version, and the
    upgrade then takes it along.
  - >-
    scale.yml - the plan and the summary name the backups that stay on a leaver, and a host of its kind that remains
    gets a fresh one first.
bugfixes:
  - >-
    scale.yml, remediate.yml - a host that is rebuilt in place is no longer removed and then refused, as with a wrong
    clock. What it needs to join again is checked and fetched first.
  - >-
    defrag.yml, renew_certs.yml - when scale.yml asks for them, they no longer refuse an inventory that already lists
    who is to join or leave. Where a playbook that a refusal names cannot help, the refusal gives the commands.
  - remediate.yml - a rebuild or replacement that was only noted is dropped if the host is healthy again.
  - >-
    remediate.yml - with no spare, a rebuild that did not help was repeated in every run, each time with a snapshot
    and the removal of a voter. A healthy voter now stays, and other repeats are spaced out.
  - scale.yml - a worker that an interrupted run had drained stayed cordoned if it was then to stay. It is now uncordoned.
