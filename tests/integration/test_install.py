"""Installing programs in a throw-away Debian system, with real apt, dnf, systemctl and HTTP.

Each method installs real binaries once. Other cases use scripts that print a version, which is quicker.
"""

import base64
import hashlib
import io
import json
import shlex
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from plugins.module_utils._contract.errors import QuorateError, Refused, Unreachable
from plugins.module_utils._install import repositories
from plugins.module_utils._install.install import STAGING
from plugins.module_utils._install.source import Source
from tests.lab import packages, programs
from tests.lab.sandbox import Sandbox
from tests.lab.shell import REPOSITORY, LabError, run, write

OLD, NEW = "1.32.3", "1.33.4"
KUBERNETES = ("kubeadm", "kubelet", "kubectl")
APT, DNF, DIRECTORY, NONE = ({"method": name} for name in ("apt", "dnf", "directory", "none"))
APT_SOURCE = "/etc/apt/sources.list.d/kubernetes.list"
UNITS = "/etc/systemd/system"
CALL = """
import json, sys
from plugins.module_utils._contract.errors import QuorateError
from plugins.module_utils._install import install
name, arguments, prelude = json.load(sys.stdin)
exec(prelude)
try:
    print(json.dumps({"result": getattr(install, name)(*arguments)}, default=str))
except QuorateError as error:
    print(json.dumps({"kind": error.kind, "message": str(error)}))
"""


class Node(Sandbox):
    def call(self, name, *arguments, prelude=""):
        request = json.dumps([name, arguments, prelude])
        answer = json.loads(self.sh(f"cd /opt; python3 -c {shlex.quote(CALL)}", request))
        if "result" not in answer:
            kinds = {"refused": Refused, "unreachable": Unreachable}
            raise kinds.get(answer["kind"], QuorateError)(answer["message"])
        return answer["result"]

    def exists(self, path):
        return bool(self.sh(f"ls -d {path} || true"))

    def settings(self):
        """A fingerprint of all that a fetch must leave alone."""
        return self.sh("find /etc /usr/bin /usr/local /var/lib/dpkg/status -type f -printf '%p %s %T@\\n'")


def script(version):
    return f"#!/bin/sh\necho v{version}\n"


@pytest.fixture
def served(tmp_path):
    """A directory that the node sees as /srv."""
    (tmp_path / "srv").mkdir()
    return tmp_path / "srv"


@pytest.fixture
def node(request, tmp_path, served):
    shared = {
        "/opt/plugins": REPOSITORY / "plugins",
        "/opt/lab/apt": packages.apt_repository([OLD, NEW]),
        "/opt/lab/kubernetes": programs.kubernetes(NEW),
        "/srv": served,
    }
    yield Node(tmp_path / "node", shared, getattr(request, "param", "bookworm"))
    run("rm", "-rf", tmp_path / "node")


# Versions and checks


def test_a_version_is_asked_once_until_the_file_changes(node):
    assert node.call("installed_version", "kubeadm") is None
    node.write("/opt/bin/kubeadm", script(OLD) + "echo >> /asked\n", 0o755)
    assert [node.call("installed_version", "kubeadm") for _ in "12"] == [OLD, OLD]
    assert node.sh("wc -l < /asked") == "1\n"
    assert node.call("staged_program", "kubeadm", OLD) == "/opt/bin/kubeadm"
    assert node.call("staged_program", "kubeadm", NEW) is None
    node.write("/opt/bin/kubeadm", script(NEW) + "echo >> /asked\n", 0o755)
    assert node.call("installed_version", "kubeadm") == NEW


def test_none_only_checks(node):
    node.write("/usr/bin/kubelet", script(OLD), 0o755)
    assert node.call("install", {"kubelet": f"v{OLD}"}, NONE)["changed"] is False
    with pytest.raises(Refused, match=f"this host has {OLD} and quorate_install_method is none"):
        node.call("fetch", {"kubelet": NEW}, NONE)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (({"helm": NEW}, NONE), "cannot be installed"),
        (({"kubeadm": "1.33"}, NONE), "no exact version"),
        (({"kubeadm": f"{NEW}/.."}, NONE), "no exact version"),
        (({"kubeadm": NEW}, {"method": "snap"}), "Choose one of auto"),
        (({"kubeadm": NEW}, NONE, "bin"), "not absolute"),
        (({"etcd": "3.5.16"}, APT), "not installed from packages.*url.*directory"),
        (({"etcd": "3.5.16"}, {}), "not installed from packages"),
        (({"kubeadm": NEW}, {}), "(?s)quorate_package_repository.*quorate_install_directory"),
        (({"kubeadm": NEW}, {**APT, "repository": "file:/srv"}), "one source line"),
        (({"kubeadm": NEW}, {**DNF, "repository": "file:///a\ngpgcheck=0"}), "must be a base URL"),
        (({"kubeadm": NEW}, {**DIRECTORY, "checksums": {f"kubeadm-{NEW}": "md5:0"}}), "malformed"),
        (({"kubeadm": NEW}, DIRECTORY), f"no kubeadm {NEW} in quorate_install_directory"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(node, arguments, reason):
    with pytest.raises(Refused, match=reason):
        node.call("install", *arguments)


def test_a_missing_package_manager_is_named(node):
    node.sh("rm /usr/bin/dnf")
    with pytest.raises(Refused, match="has no dnf"):
        node.call("fetch", {"kubeadm": NEW}, DNF)


# directory


def test_a_copied_kubelet_is_installed_with_an_enabled_unit(node):
    node.sh(f"install -D -m 644 /opt/lab/kubernetes/kubelet {STAGING}/kubelet-{NEW}/kubelet")
    assert node.call("install", {"kubelet": NEW}, DIRECTORY, "/opt/k8s")["changed"]
    assert node.call("installed_version", "kubelet") == NEW
    assert node.sh("systemctl is-enabled kubelet; systemd-analyze verify kubelet.service 2>&1") == "enabled\n"
    assert "ExecStart=/opt/k8s/kubelet $" in node.sh(f"cat {UNITS}/kubelet.service.d/10-kubeadm.conf")
    assert not node.call("install", {"kubelet": NEW}, DIRECTORY)["changed"]


def test_the_program_that_the_unit_runs_is_replaced_and_kept(node):
    node.write(f"{UNITS}/kubelet.service", "[Service]\nExecStart=/usr/bin/kubelet\n")
    node.write(f"{UNITS}/kubelet.service.d/a.conf", "[Service]\nExecStart=\nExecStart=/own/kubelet \\\n -v\n")
    for path, version in (("/own", OLD), ("/usr/bin", "1.31.0"), (f"{STAGING}/kubelet-{NEW}", NEW)):
        node.write(f"{path}/kubelet", script(version), 0o755)
    node.call("install", {"kubelet": NEW}, DIRECTORY)
    versions = node.sh(f"/own/kubelet; /usr/bin/kubelet; {STAGING}/kubelet-{OLD}/kubelet")
    assert versions.split() == [f"v{NEW}", "v1.31.0", f"v{OLD}"]
    assert not node.exists(f"{UNITS}/kubelet.service.d/10-kubeadm.conf")


@pytest.mark.parametrize(
    ("content", "checksums", "reason"),
    [
        (script(OLD), {}, f"is {OLD}, not {NEW}"),
        ("<html>", {}, "cannot be run"),
        ("#!/bin/sh\n", {}, "reports no version"),
        (script(NEW), {f"kubeadm-{NEW}": "sha256:" + "0" * 64}, "has the checksum"),
    ],
)
def test_a_wrong_copy_stops_every_program(node, content, checksums, reason):
    node.write(f"{STAGING}/kubectl-{NEW}/kubectl", script(NEW))
    node.write(f"{STAGING}/kubeadm-{NEW}/kubeadm", content)
    with pytest.raises(Refused, match=reason):
        node.call("install", {"kubectl": NEW, "kubeadm": NEW}, {**DIRECTORY, "checksums": checksums})
    assert node.sh("ls /usr/local/bin") == ""


def test_a_launcher_behind_a_link_is_not_overwritten(node):
    node.write("/opt/launcher", script(OLD), 0o755)
    node.write(f"{STAGING}/kubectl-{NEW}/kubectl", script(NEW))
    node.sh("ln -s /opt/launcher /usr/bin/kubectl")
    with pytest.raises(Refused, match="is a link to /opt/launcher"):
        node.call("install", {"kubectl": NEW}, DIRECTORY)
    assert node.sh("/opt/launcher") == f"v{OLD}\n"


# url


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        path = urlsplit(self.path).path
        body = self.server.files.get(path, b"")
        self.send_response(302 if path == "/moved" else 200 if body else 404)
        self.send_header("Location", "/file")
        self.send_header("Content-Length", str(len(body) + (path == "/short")))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.seen = {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def offer(self, program, version, body, path="/file", url=None):
        self.files[path] = body
        checksums = {f"{program}-{version}": f"sha256:{hashlib.sha256(body).hexdigest()}"}
        return {"method": "url", "urls": {program: url or self.url + path}, "checksums": checksums}


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def archive(members):
    """A .tar.gz in which bytes make a file, and text a symlink."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=0) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                tar.addfile(member)
            else:
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_a_download_is_staged_first_and_installed_later(node, server):
    architecture = run("dpkg", "--print-architecture").strip()
    body = (programs.kubernetes(NEW) / "kubeadm").read_bytes()
    source = server.offer("kubeadm", NEW, body, f"/v{NEW}/{architecture}", server.url + "/v{version}/{arch}")
    node.write("/opt/bin/kubeadm", script(OLD), 0o755)
    before = node.settings()
    assert [node.call("fetch", {"kubeadm": NEW}, source)["changed"] for _ in "12"] == [True, False]
    assert (node.settings(), node.call("installed_version", "kubeadm")) == (before, OLD)
    assert node.call("staged_program", "kubeadm", NEW) == f"{STAGING}/kubeadm-{NEW}/kubeadm"
    assert [node.call("install", {"kubeadm": NEW}, source)["changed"] for _ in "12"] == [True, False]
    assert node.sh("/opt/bin/kubeadm version -o short") == f"v{NEW}\n"
    assert len(server.seen) == 1


def test_etcd_comes_from_an_archive_with_its_tools_user_and_unit(node, server):
    members = {f"etcd-v3/{path.name}": path.read_bytes() for path in programs.etcd("3.5.16").iterdir()}
    source = server.offer("etcd", "3.5.16", archive({**members, "../../README": b"x", "doc/etcd": "/bin/sh"}))
    assert [node.call("install", {"etcd": "3.5.16"}, source)["changed"] for _ in "12"] == [True, False]
    assert node.sh("ls /usr/local/bin").split() == ["etcd", "etcdctl", "etcdutl"]
    assert node.sh("find /var/lib/quorate -name README; id -gn etcd") == "etcd\n"
    assert (
        node.sh("systemd-analyze verify etcd.service 2>&1; systemctl is-enabled etcd || true") == "disabled\n"
    )
    assert "EnvironmentFile=/etc/etcd.env\n" in node.sh(f"cat {UNITS}/etcd.service")


def test_nothing_is_downloaded_while_a_checksum_is_missing(node, server):
    source = server.offer("kubeadm", NEW, script(NEW).encode())
    source["urls"]["kubelet"] = server.url
    with pytest.raises(Refused, match=f"kubelet-{NEW}: sha256:.*quorate_install_checksums"):
        node.call("fetch", {"kubeadm": NEW, "kubelet": NEW}, source)
    assert server.seen == []


def test_a_download_with_another_checksum_is_never_run(node, server):
    source = server.offer("kubeadm", NEW, b"expected")
    server.files["/file"] = script(NEW).encode() + b"touch /ran\n"
    with pytest.raises(Refused, match="has the checksum"):
        node.call("fetch", {"kubeadm": NEW}, source)
    assert not node.exists("/ran")


@pytest.mark.parametrize(
    ("body", "path", "prelude", "reason"),
    [
        (script(OLD).encode(), "/file", "", f"is {OLD}, not {NEW}"),
        (archive({"kubeadm": "/bin/sh"}), "/file", "", f"no kubeadm {NEW} in http"),
        (archive({"a/kubeadm": b"1", "b/kubeadm": b"2"}), "/file", "", "more than one"),
        (archive({"kubeadm": bytes(9000)})[:5000], "/file", "", "nor a whole"),
        (b"part", "/short", "", "broke off"),
        (b"", "/file", "", "HTTP 404"),
        (b"large", "/file", "install.download.MAX_BYTES = 2", "is larger than"),
        (b"slow", "/file", "install.download.TIMEOUT = 0", "did not arrive"),
    ],
    ids=["version", "link", "twice", "damaged", "short", "absent", "large", "slow"],
)
def test_a_bad_download_leaves_nothing_and_shows_no_credentials(node, server, body, path, prelude, reason):
    url = server.url.replace("//", "//me:s3cret@") + path + "?token=s3cret"
    with pytest.raises(QuorateError, match=reason) as raised:
        node.call("fetch", {"kubeadm": NEW}, server.offer("kubeadm", NEW, body, path, url), prelude=prelude)
    assert "s3cret" not in str(raised.value)
    assert node.sh(f"ls -A {STAGING}") == ""


def test_what_a_killed_download_left_is_never_staged(node, server):
    whole = server.offer("kubeadm", NEW, script(NEW).encode())
    killed = "install.staging.prove = lambda *_: install.os._exit(9)"
    with pytest.raises(LabError):
        node.call("fetch", {"kubeadm": NEW}, whole, prelude=killed)
    assert node.exists(f"{STAGING}/.*partial*/kubeadm")
    lacking = server.offer("kubeadm", NEW, archive({"README": b"x"}))
    undeletable = "import shutil; shutil.rmtree = lambda *_, **__: None"
    with pytest.raises(Refused, match=f"no kubeadm {NEW} in http"):
        node.call("fetch", {"kubeadm": NEW}, lacking, prelude=undeletable)
    node.call("fetch", {"kubeadm": NEW}, server.offer("kubeadm", NEW, script(NEW).encode()))
    assert node.sh(f"ls -A {STAGING}") == f"kubeadm-{NEW}\n"


@pytest.mark.parametrize("url", ["file:///srv/s3cret", "http://127.0.0.1:s3cret/", "s3cret"])
def test_an_invalid_url_is_refused_unquoted(node, server, url):
    with pytest.raises(Refused, match="no valid http") as raised:
        node.call("fetch", {"kubeadm": NEW}, server.offer("kubeadm", NEW, b"x", url=url))
    assert "s3cret" not in str(raised.value)


def test_credentials_are_sent_but_not_to_where_a_redirect_leads(node, server):
    url = server.url.replace("//", "//me:p%40ss@") + "/moved"
    node.call("fetch", {"kubeadm": NEW}, server.offer("kubeadm", NEW, script(NEW).encode(), url=url))
    assert server.seen == [("/moved", f"Basic {base64.b64encode(b'me:p@ss').decode()}"), ("/file", None)]


def test_a_server_that_is_down_is_reached_through_the_proxy(node, server):
    with Server() as closed:
        source = server.offer("kubeadm", NEW, script(NEW).encode(), url=f"{closed.url}/file")
    with pytest.raises(Unreachable, match="Connection refused"):
        node.call("fetch", {"kubeadm": NEW}, source)
    node.call("fetch", {"kubeadm": NEW}, source, prelude=f"install.os.environ['http_proxy'] = {server.url!r}")
    assert server.seen == [(f"{closed.url}/file", None)]


def test_default_urls_name_the_official_releases(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    assert Source({}).url("kubelet", NEW).endswith(f"/release/v{NEW}/bin/linux/arm64/kubelet")
    assert Source({}).url("etcd", "3.5.30").endswith("/download/v3.5.30/etcd-v3.5.30-linux-arm64.tar.gz")


@pytest.mark.parametrize(("machine", "digit"), [("aarch64", "b"), ("x86_64", "a")])
def test_an_architectures_own_checksum_comes_first(monkeypatch, machine, digit):
    monkeypatch.setattr("platform.machine", lambda: machine)
    checksums = {f"kubeadm-{NEW}": "sha256:" + "a" * 64, f"kubeadm-{NEW}-arm64": "sha256:" + "b" * 64}
    assert Source({"checksums": checksums}).sha256("kubeadm", NEW) == digit * 64


# apt


def small_debs(served, *revisions, name="kubelet", texts=None, depends=""):
    for revision in revisions:
        version = revision.partition("-")[0]
        directory = served / f"v{repositories.minor_of(version)}"
        write(served / name, script(version), 0o755)
        packages.build_deb(directory, name, revision, served / name, texts or {}, depends)
        packages.index(directory)


@pytest.fixture
def held(node, served):
    """A node whose kubelet is an old, held package."""
    small_debs(served, f"{OLD}-1.1")
    node.write(APT_SOURCE, "deb [trusted=yes] file:/srv/v1.32/ /\n")
    node.sh("apt-get update; apt-get install -y kubelet; apt-mark hold kubelet")
    return node


def package_state(node):
    return node.sh("dpkg-query -W -f '${Status} ${Version}' kubelet")


def test_apt_upgrades_real_packages_to_the_next_minor(node):
    line = "deb [trusted=yes] file:/opt/lab/apt/v1.32/ /\n"
    node.write(APT_SOURCE, line)
    node.sh("apt-get update; apt-get install -y kubeadm kubelet; apt-mark hold kubeadm bash")
    wanted, before = dict.fromkeys(KUBERNETES, NEW), node.settings()
    assert [node.call("fetch", wanted, {})["changed"] for _ in "12"] == [True, False]
    assert node.settings() == before
    assert node.sh(node.call("staged_program", "kubeadm", NEW) + " version -o short") == f"v{NEW}\n"

    assert [node.call("install", wanted, {})["changed"] for _ in "12"] == [True, False]
    assert node.sh("dpkg-query -W -f '${Version} ' kubeadm kubelet kubectl").split() == [f"{NEW}-1.1"] * 3
    assert node.sh("apt-mark showhold").split() == ["bash", "kubeadm"]
    assert node.sh("cat /etc/apt/sources.list.d/*") == line.replace("1.32", "1.33")
    assert node.sh("cat /var/lib/quorate/sources/*") == line
    assert node.call("staged_program", "kubelet", OLD) == f"{STAGING}/kubelet-{OLD}/kubelet"
    assert not node.exists(f"{UNITS}/kubelet.service")


def test_apt_installs_from_a_given_repository_with_the_server_gone(node, served, server):
    unit = {"usr/lib/systemd/system/kubelet.service": "[Install]\nWantedBy=multi-user.target\n"}
    small_debs(served, f"{NEW}-1", name="needed")
    small_debs(served, f"{NEW}-1.1", f"{NEW}-10.1", f"{NEW}-2.1", f"{NEW}0-1.1", texts=unit, depends="needed")
    for path in served.glob("v1.33/*"):
        server.files[f"/v1.33/{path.name}"] = server.files[f"/v1.33/./{path.name}"] = path.read_bytes()
    source = {**APT, "repository": f"deb [trusted=yes] {server.url}/v{{minor}}/ /"}
    node.call("fetch", {"kubelet": NEW}, source)
    assert node.sh("ls /etc/apt/sources.list.d") == ""
    server.files.clear()
    node.call("install", {"kubelet": NEW}, source)
    assert package_state(node) == f"install ok installed {NEW}-10.1"
    assert node.sh("systemctl is-enabled kubelet") == "enabled\n"
    assert node.sh("cat /etc/apt/sources.list.d/*") == f"deb [trusted=yes] {server.url}/v1.33/ /\n"


def test_apt_says_what_it_offers_and_what_it_could_not_read(held, served):
    with pytest.raises(Refused, match=f"no kubelet 1.32.9, only {OLD}-1.1"):
        held.call("fetch", {"kubelet": "1.32.9"}, APT)
    small_debs(served, f"{NEW}-1.1")
    held.write(APT_SOURCE, "deb file:/srv/v1.32/ /\n")
    with pytest.raises(Refused, match="is not signed"):
        held.call("fetch", {"kubelet": NEW}, APT)


def test_apt_names_a_signing_key_that_has_expired(held, served):
    small_debs(served, f"{NEW}-1.1")
    held.sh("""
        gpg="gpg --batch --faked-system-time 20200101T000000!"
        $gpg --passphrase '' --quick-generate-key lab rsa2048 sign 1y
        $gpg --export lab > /etc/apt/trusted.gpg.d/lab.gpg
        cp -r /srv /signed
        $gpg --clearsign --output /signed/v1.33/InRelease /signed/v1.33/Release
    """)
    held.write(APT_SOURCE, "deb file:/signed/v1.32/ /\n")
    with pytest.raises(Refused, match="its signing key has expired"):
        held.call("fetch", {"kubelet": NEW}, APT)


def test_a_package_script_cannot_restart_the_kubelet(held, served):
    small_debs(served, f"{NEW}-1.1", texts={"DEBIAN/postinst": "#!/bin/sh -e\nsystemctl restart kubelet\n"})
    # No systemd runs here, so a restart that is really tried fails, and the package with it.
    with pytest.raises(LabError, match="not been booted"):
        held.sh("systemctl restart kubelet")
    held.call("install", {"kubelet": NEW}, APT)
    assert package_state(held) == f"hold ok installed {NEW}-1.1"


def test_holds_return_after_a_failure_and_the_next_run_finishes(held, served):
    small_debs(served, f"{NEW}-1.1", texts={"DEBIAN/postinst": "#!/bin/sh\ntest -e /repaired\n"})
    with pytest.raises(QuorateError, match="apt-get install failed"):
        held.call("install", {"kubelet": NEW}, APT)
    assert package_state(held) == f"hold ok half-configured {NEW}-1.1"
    held.sh("touch /repaired")
    assert held.call("install", {"kubelet": NEW}, APT)["changed"]
    assert package_state(held) == f"hold ok installed {NEW}-1.1"


@pytest.mark.parametrize(("moment", "holds_left"), [("preinst", ["kubelet"]), ("postinst", [])])
def test_holds_return_after_a_crash(held, served, moment, holds_left):
    crash = "#!/bin/sh\ntest -e /crashed || { touch /crashed; kill -9 $(cat /installer.pid) $PPID; }\n"
    small_debs(served, f"{NEW}-1.1", texts={f"DEBIAN/{moment}": crash})
    note_pid = "install.Path('/installer.pid').write_text(str(install.os.getpid()))"
    with pytest.raises(LabError, match="status 137"):
        held.call("install", {"kubelet": NEW}, APT, prelude=note_pid)
    assert held.call("interrupted") and held.sh("apt-mark showhold").split() == holds_left
    assert held.call("install", {"kubelet": NEW}, APT)["changed"]
    assert package_state(held) == f"hold ok installed {NEW}-1.1"
    assert not held.call("interrupted")


def test_apt_mends_a_program_that_was_replaced_by_hand(held):
    held.write("/usr/bin/kubelet", script("1.31.0"), 0o755)
    held.call("install", {"kubelet": OLD}, APT)
    assert (held.sh("kubelet"), package_state(held)) == (f"v{OLD}\n", f"hold ok installed {OLD}-1.1")


def test_a_program_outside_the_package_gets_the_packages_binary(held, served):
    small_debs(served, f"{NEW}-1.1")
    held.write("/usr/local/bin/kubelet", script(OLD), 0o755)
    held.call("install", {"kubelet": NEW}, {})
    assert (held.sh("kubelet"), package_state(held)) == (f"v{NEW}\n", f"hold ok installed {OLD}-1.1")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.list", "deb file:/core:/stable:/vMOVES/deb/ / # /v1.32/\n# deb file:/v1.33/ /\n"),
        ("a.list", "deb file:/cri-o:/stable:/v1.32/deb/ /\ndeb file:/v1.2/ /\ndeb file:/vMOVES /"),
        ("a.list", "deb file:/v1.31/ /\ndeb file:/vMOVES/ /\n"),
        ("a.list", "deb file:/v1.32/ /\ndeb file:/v1.33/ /\n"),
        ("a.sources", "URIs: file:/v1.33/\nEnabled: no\n\nTypes: deb\nURIs: file:/vMOVES/deb/\n"),
        ("a.repo", "[a]\nbaseurl=/v1.33/\n\nenabled=0\n[b]\nbaseurl=/vMOVES/\ngpgkey=/vMOVES/key\n"),
    ],
)
def test_only_the_newest_enabled_kubernetes_source_moves(name, text):
    moved = repositories.for_minor({Path(name): text.replace("MOVES", "1.32")}, "1.33")
    assert moved == {Path(name): text.replace("MOVES", "1.33")}


# dnf

SPEC = """\
Name: kubeadm
Version: %{wanted}
Release: 150500.1.1
Summary: kubeadm
License: Apache-2.0
AutoReqProv: no
%define __os_install_post %{nil}
%define _build_id_links none
%define _binary_payload w0.ufdio
%description
kubeadm
%install
install -D -m 644 /spec %{buildroot}/etc/first
install -D %{program} %{buildroot}/usr/bin/kubeadm
%files
/etc/first
/usr/bin/kubeadm
"""


def signed_rpms(node, binaries):
    # Debian's dnf-plugins-core includes the `local` plugin, which other distributions package apart.
    node.write("/etc/dnf/plugins/local.conf", "[main]\nenabled=false\n")
    node.write("/spec", SPEC)
    commands = ["gpg --batch --passphrase '' --quick-generate-key lab rsa2048"]
    for version, program in binaries.items():
        directory = f"/rpm/v{repositories.minor_of(version)}"
        commands += [
            f"rpmbuild -bb -D 'wanted {version}' -D 'program {program}' -D '_rpmdir {directory}' /spec",
            f"rpmsign -D '_gpg_name lab' -D '__gpg /usr/bin/gpg' --addsign {directory}/*/*.rpm",
            f"createrepo_c {directory}",
            f"gpg --armor --export lab > {directory}/repodata/repomd.xml.key",
        ]
    node.sh("\n".join(commands))


@pytest.mark.parametrize("scheme", ["file", "http"])
def test_dnf_installs_and_upgrades_past_excludes_and_version_locks(node, server, scheme):
    node.write("/old", script(OLD))
    signed_rpms(node, {OLD: "/old", NEW: "/opt/lab/kubernetes/kubeadm"})
    for path in node.sh("find /rpm -type f").split():
        server.files[path] = (node.changes / path[1:]).read_bytes()
    base = server.url if scheme == "http" else "file://"
    node.call("install", {"kubeadm": OLD}, {"repository": base + "/rpm/v{minor}/", **DNF})
    node.sh("dnf versionlock add kubeadm; echo 'excludepkgs=kube*' >> /etc/dnf/dnf.conf")
    holds = "cat /etc/dnf/dnf.conf /etc/dnf/plugins/versionlock.list /etc/yum.repos.d/*"
    before, held = node.settings(), node.sh(holds)
    assert f"kubeadm-0:{OLD}" in held

    assert [node.call("fetch", {"kubeadm": NEW}, {})["changed"] for _ in "12"] == [True, False]
    assert node.settings() == before
    assert node.sh(node.call("staged_program", "kubeadm", NEW) + " version -o short") == f"v{NEW}\n"
    server.files.clear()
    assert [node.call("install", {"kubeadm": NEW}, {})["changed"] for _ in "12"] == [True, False]
    assert node.sh("rpm -q --qf '%{VERSION}' kubeadm") == NEW
    assert node.sh(holds) == held.replace("/v1.32/", "/v1.33/")


@pytest.mark.parametrize("node", ["forky"], indirect=True)
def test_so_does_dnf_5(node):
    node.sh(
        "ln -s dnf5 /usr/bin/dnf; mkdir -p /etc/yum.repos.d /etc/dnf/vars; echo 1 > /etc/dnf/vars/releasever"
    )
    node.write("/old", script(OLD))
    node.write("/new", script(NEW))
    signed_rpms(node, {OLD: "/old", NEW: "/new"})
    node.call("install", {"kubeadm": OLD}, {"repository": "file:///rpm/v{minor}/", **DNF})
    node.sh("dnf versionlock add kubeadm; echo 'excludepkgs=kube*' >> /etc/dnf/dnf.conf")
    assert [node.call("install", {"kubeadm": NEW}, {})["changed"] for _ in "12"] == [True, False]
    assert node.sh("rpm -q --qf '%{VERSION}' kubeadm") == NEW


def test_dnf_never_stages_a_package_with_a_bad_signature(node):
    node.write("/new", script(NEW))
    signed_rpms(node, {NEW: "/new"})
    node.sh("rpmsign --delsign /rpm/*/*/*.rpm; createrepo_c /rpm/v1.33")
    with pytest.raises(QuorateError, match="GPG check FAILED"):
        node.call("fetch", {"kubeadm": NEW}, {"repository": "file:///rpm/v{minor}/", **DNF})
    assert node.call("staged_program", "kubeadm", NEW) is None
