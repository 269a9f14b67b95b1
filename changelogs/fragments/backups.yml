---
minor_changes:
  - >-
    A host keeps its three newest automatic snapshots, and the last from before each unfinished removal or upgrade.
    Rename a snapshot's directory to keep it for good. Snapshots of earlier releases are never deleted.
  - restore.yml - only the last decrypted backup stays in ``imported``.
  - health.yml - the warning ``Inspected`` names what could not be read on a host.
bugfixes:
  - >-
    backup.yml - after a backup that was dated in the future, that one was fetched and announced in place of the new
    one. Such a backup also made removals and upgrades skip their snapshot.
  - >-
    backup.yml - files over 8 MiB were left out of a backup that succeeded. All are stored now, or the backup fails,
    and ``backup.json`` has no ``too_large`` list.
  - >-
    A full disk on one host blocked backups, removals and upgrades. The snapshot now goes to a host with room, and the
    run is refused before any change if there is none.
  - >-
    A pipe in place of a backup's description, a certificate, a record or a log hung every playbook. So did a backup
    directory whose file system had stopped answering.
  - restore.yml - a lone snapshot was read into memory in every observation.
