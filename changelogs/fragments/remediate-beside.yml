---
bugfixes:
  - remediate.yml - when the replacement of a live host has to wait for that of a dead one, the live host is no
    longer removed before its spare has joined.
  - remediate.yml - the rebuild of an external member no longer stops after the member's removal when a
    control-plane component on the same host is unhealthy too.
  - remediate.yml - with external etcd, an API server that is down is restarted before a member is replaced. The
    replacement used to fail at that server's gate.
