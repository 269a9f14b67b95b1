---
bugfixes:
  - >-
    scale.yml, remediate.yml - a newcomer got its own address wherever the copied manifest had its source's, also in
    ``--service-account-issuer``, ``--oidc-issuer-url`` and ``NO_PROXY``. Check those on nodes that an earlier
    release added.
  - Every TLS connection failed where the cluster's CAs are intermediates of another.
