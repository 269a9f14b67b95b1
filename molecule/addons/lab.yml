---
control_plane: [cp1, cp2, cp3]
workers: [worker1]
spares: [cp4]
version: 1.32.3
later_versions: [1.33.4]
addons: true
stock: true
intermediate_cas: true
# As on a cluster that began as one node, the issuer of its tokens is one node's address.
apiserver_args:
  service-account-issuer: https://10.77.0.12:6443
