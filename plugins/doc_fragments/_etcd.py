"""Documentation that the etcd modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  endpoints:
    description:
      - Client URLs of one etcd cluster, each as C(https://HOST:PORT), in any order.
      - One voter that answers is enough. Dead endpoints and learners are passed over, and the other members
        are found in the member list.
      - The default is the advertised client URLs of this host's own member (kubeadm's static pod, or
        C(/etc/etcd.env)), or else the C(--etcd-servers) of this host's API server.
    type: list
    elements: str
  ca_cert:
    description:
      - Path on the host of the CA certificate that signed the members' certificates.
      - The default comes from the same place as that of O(endpoints).
    type: path
  client_cert:
    description:
      - Path on the host of the client certificate. Give it together with O(client_key).
      - The default is kubeadm's C(healthcheck-client.crt), or C(ETCDCTL_CERT) in C(/etc/etcd.env), or the
        member's own certificate, or the API server's C(--etcd-certfile).
    type: path
  client_key:
    description: Path on the host of the unencrypted key of O(client_cert). Never the key itself.
    type: path
  timeout:
    description: Seconds for the whole call. A check that is under way when they end is finished first.
    type: float
    default: 60
requirements:
  - PyYAML, to take defaults from a static pod manifest
notes:
  - The host must reach every member at its advertised client URL. A member that it cannot reach never counts
    as healthy.
  - Needs etcd 3.4 or later with mutual TLS, with its JSON gateway on (the default) and its own user
    authentication off (the default).
  - Member and cluster IDs are hex strings, as C(etcdctl) prints them.
"""
