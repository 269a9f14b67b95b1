"""A joining node's copy of its source node's settings changes only in what is the node's own."""

from plugins.module_utils._kubelet import own_address
from plugins.module_utils._kubelet.manifest import Manifest
from tests.model.situation import cluster

OLD, NEW = "10.0.0.1", "10.0.0.4"
SERVER = """
metadata:
  annotations:
    kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint: OWN:6443
    example.org/built-on: 10.0.0.1
spec:
  hostAliases: [{ip: 10.0.0.1, hostnames: [idp]}]
  containers:
    - name: kube-apiserver
      command:
        - kube-apiserver
        - --advertise-address=OWN
        - --service-account-issuer=https://10.0.0.1:6443
        - --oidc-issuer-url=https://10.0.0.1:5556
        - --etcd-servers=https://OWN:2379
      env:
        - {name: HTTPS_PROXY, value: "http://10.0.0.1:3128"}
        - {name: no_proxy, value: "localhost, 10.0.0.1EXEMPT"}
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
      livenessProbe: {httpGet: {host: OWN, port: 6443}}
    - name: exporter
      args: ["--listen=OWN:9000"]
"""


def server(address, exempt=""):
    return Manifest.parse("kube-apiserver", SERVER.replace("OWN", address).replace("EXEMPT", exempt))


def test_a_manifest_keeps_the_addresses_that_all_nodes_share():
    source = server(OLD)
    assert own_address.in_manifest(source, {OLD: NEW}).pod == server(NEW, f",{NEW}").pod
    assert source.pod == server(OLD).pod


def test_so_does_the_environment_of_a_member():
    shared = {"NO_PROXY": f"{OLD},{NEW}", "ETCD_DATA_DIR": f"/data/{OLD}/etcd"}
    own = {"ETCD_LISTEN_PEER_URLS": "https://{}:2380", "ETCDCTL_ENDPOINTS": "https://{}:2379"}
    old, new = ({**shared, **{name: url.format(each) for name, url in own.items()}} for each in (OLD, NEW))
    assert {name: own_address.in_variable(name, value, {OLD: NEW}) for name, value in old.items()} == new


def test_an_issuer_at_one_nodes_address_is_no_difference_between_the_nodes():
    asked = cluster("stacked", 3).play("health")
    issuer = (("kube-apiserver", "service-account-issuer"), f"https://{asked.world.machines['cp1'].address}")
    for machine in asked.world.machines.values():
        machine.flags |= {issuer}
    (found,) = (each for each in asked.plan().conditions if each.type == "ConfigurationInSync")
    assert "differ in" not in found.message
