"""Real etcd clusters on loopback with mutual TLS, built and witnessed with etcdctl."""

import contextlib
import datetime
import ipaddress
import json
import signal
import socket
import subprocess
import threading
import time

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from plugins.module_utils._system.https import Tls
from tests.lab.shell import LabError, run, wait_until

# Outgoing connections take their ports on 127.0.0.1, so a port that is free here stays free.
HOST = "127.0.0.77"
_handed_out = set()
VERSIONS = ("3.4.23", "3.5.30", "3.6.16", "3.7.0")


def free_port():
    while True:
        with socket.socket() as probe:
            probe.bind((HOST, 0))
            port = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def url_of(port):
    return f"https://{HOST}:{port}"


def unused_url():
    return url_of(free_port())


def make_pki(directory, intermediate=False):
    """A CA, and one certificate from it that serves as server, peer and client. No file has the CA's root."""
    now = datetime.datetime.now(datetime.UTC)
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "member")}
    addresses = [x509.IPAddress(ipaddress.ip_address(each)) for each in (HOST, "127.0.0.1")]
    extensions = {
        "ca": [x509.BasicConstraints(ca=True, path_length=None)],
        "member": [
            x509.SubjectAlternativeName(addresses),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]),
        ],
    }
    root = ("root", ec.generate_private_key(ec.SECP256R1()))
    for name, key in keys.items():
        issuer, signer = root if intermediate and name == "ca" else ("ca", keys["ca"])
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, issuer)]),
            subject_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(hours=1),
            not_valid_after=now + datetime.timedelta(days=1),
        )
        for extension in extensions[name]:
            builder = builder.add_extension(extension, critical=False)
        pem = serialization.Encoding.PEM
        (directory / f"{name}.crt").write_bytes(builder.sign(signer, hashes.SHA256()).public_bytes(pem))
        (directory / f"{name}.key").write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
    return Tls(*(str(directory / name) for name in ("ca.crt", "member.crt", "member.key")))


class Relay:
    """A TCP relay that stands for the network in front of one port."""

    def __init__(self, target):
        self.port = free_port()
        # Swallow what goes to the port, or what comes from it, as a firewall's DROP does.
        self.drop_inbound = self.drop_outbound = False
        self.bytes_per_second = None
        # Hang up on a connection once this many bytes have come from the port.
        self.cut_after = None
        self._target = target
        self._sockets = [socket.create_server((HOST, self.port))]
        threading.Thread(target=self._accept, daemon=True).start()

    def block(self):
        self.drop_inbound = self.drop_outbound = True

    def close(self):
        self._hang_up(*self._sockets)
        for each in self._sockets:
            each.close()

    def _accept(self):
        while True:
            try:
                near, _ = self._sockets[0].accept()
            except OSError:
                return
            try:
                far = socket.create_connection((HOST, self._target))
            except OSError:
                near.close()
                continue
            self._sockets += [near, far]
            for ends in ((near, far, True), (far, near, False)):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, inbound):
        passed = due = 0
        with contextlib.suppress(OSError):
            while data := source.recv(max(1 << 15, int(self.bytes_per_second or 0) // 50)):
                passed += len(data)
                if not inbound and self.cut_after and passed > self.cut_after:
                    break
                if self.bytes_per_second:
                    # By a schedule, so that the relay's own slowness does not add to the delay.
                    due = max(due, time.monotonic() - 0.1) + len(data) / self.bytes_per_second
                    time.sleep(max(0, due - time.monotonic()))
                if not (self.drop_inbound if inbound else self.drop_outbound):
                    sink.sendall(data)
        self._hang_up(source, sink)

    @staticmethod
    def _hang_up(*sockets):
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


class Node:
    def __init__(self, cluster, name, relayed):
        self.cluster = cluster
        self.name = name
        self.client_port, self.peer_port = free_port(), free_port()
        self.relay = cluster.relay(self.peer_port) if relayed else None
        self.url = self.advertised_url = url_of(self.client_port)
        self.peer_url = url_of(self.relay.port if relayed else self.peer_port)
        self.data_dir = cluster.directory / name
        self.process = None

    def start(self, initial_cluster=None, state="existing"):
        tls = self.cluster.tls
        flags = {
            "name": self.name,
            "data-dir": self.data_dir,
            "listen-client-urls": self.url,
            "advertise-client-urls": self.advertised_url,
            "listen-peer-urls": url_of(self.peer_port),
            "initial-advertise-peer-urls": self.peer_url,
            "initial-cluster": initial_cluster or f"{self.name}={self.peer_url}",
            "initial-cluster-state": state,
            **self.cluster.flags,
        }
        for side in ("", "peer-"):
            flags |= {
                f"{side}trusted-ca-file": tls.ca,
                f"{side}cert-file": tls.cert,
                f"{side}key-file": tls.key,
                f"{side}client-cert-auth": "true",
            }
        flags |= self.cluster.overrides
        with (self.cluster.directory / f"{self.name}.log").open("a") as log:
            argv = [self.cluster.programs / "etcd", *(f"--{name}={value}" for name, value in flags.items())]
            self.process = subprocess.Popen(argv, stdout=log, stderr=log)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        """Its ports still take connections, but nothing answers."""
        self.process.send_signal(signal.SIGSTOP)

    def ctl(self, *arguments, stdin=""):
        tls = self.cluster.tls
        access = [f"--endpoints={self.url}", f"--cacert={tls.ca}", f"--cert={tls.cert}", f"--key={tls.key}"]
        return run(self.cluster.programs / "etcdctl", *access, *arguments, stdin=stdin)

    def status(self):
        return json.loads(self.ctl("endpoint", "status", "-w", "json"))[0]["Status"]

    def await_serving(self):
        def listening():
            with socket.socket() as probe:
                return probe.connect_ex((HOST, self.client_port)) == 0

        wait_until(f"{self.name} to listen", listening, 30)
        wait_until(f"{self.name} to have a leader", lambda: self.status().get("leader"), 30)

    @property
    def id(self):
        return f"{self.status()['header']['member_id']:x}"

    def members(self):
        """The member list as this node has it: (ID, is a learner) by peer URL."""
        rows = [line.split(", ") for line in self.ctl("member", "list").splitlines()]
        return {row[3]: (row[0].lstrip("0"), row[5] == "true") for row in rows}


class EtcdCluster:
    def __init__(self, programs, directory, tls, flags):
        self.programs, self.directory, self.tls, self.flags = programs, directory, tls, flags
        # Flags that replace even those for TLS.
        self.overrides = {}
        self.nodes = []
        self._relays = []

    def __getitem__(self, index):
        return self.nodes[index]

    def node(self, relayed=False):
        self.nodes.append(Node(self, f"m{len(self.nodes) + 1}", relayed))
        return self[-1]

    def relay(self, port):
        self._relays.append(Relay(port))
        return self._relays[-1]

    def bootstrap(self):
        for node in self.nodes:
            node.start(self.initial_cluster(), "new")
        for node in self.nodes:
            node.await_serving()
        return self

    def initial_cluster(self):
        return ",".join(f"{node.name}={node.peer_url}" for node in self.nodes)

    def add_learner(self, relayed=False, start=True):
        node = self.node(relayed)
        add = ("member", "add", node.name, "--learner", f"--peer-urls={node.peer_url}")
        wait_until("etcd to take a learner", lambda: self[0].ctl(*add), 30)
        if start:
            node.start(self.initial_cluster())
            node.await_serving()
        return node

    def leader(self):
        for node in self.nodes:
            if node.process and node.process.poll() is None:
                status = node.status()
                if status.get("leader") == status["header"]["member_id"]:
                    return node
        raise LabError("no member leads")

    def followers(self):
        leader = self.leader()
        return [node for node in self.nodes if node is not leader]

    def access(self, *first):
        """The modules' options: these nodes or URLs as endpoints, or else all nodes."""
        return {
            "endpoints": [getattr(each, "url", each) for each in first or self.nodes],
            "ca_cert": self.tls.ca,
            "client_cert": self.tls.cert,
            "client_key": self.tls.key,
        }

    def fill(self, megabytes):
        for number in range(megabytes):
            self[0].ctl("put", f"bulk/{number}", stdin="x" * 1_000_000)

    def exhaust_quota(self):
        """Overwrite one key until etcd raises NOSPACE."""
        for _ in range(100):
            try:
                self[0].ctl("put", "churn", stdin="x" * 500_000)
            except LabError:
                break
        wait_until("the alarm", lambda: "NOSPACE" in self[0].ctl("alarm", "list"), 10)

    def close(self):
        for node in self.nodes:
            node.kill()
        for relay in self._relays:
            relay.close()
