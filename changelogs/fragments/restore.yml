---
minor_changes:
  - "`quorate_restore_from=previous` gives up an unfinished restore, and starts the cluster from before it again."
  - A restore runs the load balancer's `leave` hook for the API servers in `quorate_remove`.
  - After a restore, each member's old data lies within its data directory, as `member.quorate-aside-TIME`.
breaking_changes:
  - A restore from a fetched `.quorate` file now opens it on the controller. Install `openssl` 1.1.1 or later there.
bugfixes:
  - An interrupted restore that was run again with another backup ended with the first one's data. It now starts over.
  - A restore's plan and digest did not tell backups apart, and `--check` passed a damaged backup and a wrong password.
  - A restore that was run again reported success while an API server was not ready.
  - A restore found out only after stopping the cluster that room or an encryption key was missing, and compared no
    versions. It now refuses first.
  - A backup from before a replacement left the new node without its control-plane labels, and brought back the old Node.
