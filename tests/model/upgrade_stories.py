"""The situations of upgrade-cluster.yml's transcripts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from plugins.module_utils._contract.observation import Kubelet

from .calls import perform, split
from .drive import until
from .rolling_stories import with_kube_vip
from .situation import Situation, blank, cluster
from .stories import ALL, Stories, sets
from .world import API, KUBEADM_FLAGS, PLANE, kubeadm_addons, kubeadm_etcd, updated

_ACCEPTING = '[{"op": "add", "path": "/failCgroupV1", "value": false}]'


def running(asked: Situation, name: str, **versions: str) -> Situation:
    """`plane` is the three components, with the kubeadm that wrote them."""
    machine, plane = asked.world.machines[name], versions.pop("plane", "")
    machine.versions = updated(machine.versions, {**versions, **dict.fromkeys(PLANE if plane else (), plane)})
    programs = {
        "kubeadm": plane,
        "kubelet": versions.get("kubelet"),
        "etcd": machine.unit and versions.get("etcd"),
    }
    machine.programs = updated(machine.programs, {name: each for name, each in programs.items() if each})
    return asked


def old(
    layout: str = "stacked", size: int = 3, workers: int = 1, at: str = "1.32.3", etcd: str = "", **wish: Any
) -> Situation:
    asked = cluster(layout, size).facts(version=at)
    for number in range(1, workers + 1):
        asked.add_worker(f"w{number}")
    for name, machine in asked.world.machines.items():
        running(
            asked,
            name,
            etcd=etcd or kubeadm_etcd(at),
            **({"plane": at, "kubelet": at} if machine.kubelet else {}),
        )
    asked.play("upgrade", **{"kube_version": "1.33.4", **wish})
    return asked.machine("cp1", foreseen=frozenset((str(each), ()) for each in asked.settings.kube_version))


def asked_anew(asked: Situation) -> Situation:
    """With the target's word on the flags and gates that the story has set."""
    (inquiry,) = asked.plan().steps
    for part in split(inquiry.sequences):
        perform(asked.world, part)
    return asked


def with_etcd_flags(asked: Situation, flags: dict[str, str]) -> Situation:
    for machine in asked.world.machines.values():
        named = {("etcd", name): value for name, value in flags.items() if machine.data}
        machine.flags = updated(machine.flags, named)
    return asked


def to_1_37(layout: str = "stacked", size: int = 3, **wish: Any) -> Situation:
    asked = old(
        layout,
        size,
        workers=0,
        at="1.33.4",
        **{"kube_version": "1.34.3,1.35.4,1.36.3,1.37.2", **wish},
    )
    kubeadms = {
        "experimental-initial-corrupt-check": "true",
        "experimental-watch-progress-notify-interval": "5s",
    }
    return with_etcd_flags(asked, kubeadms)


def _to_1_35(**wish: Any) -> Situation:
    return old(size=1, at="1.34.3", kube_version="1.35.4", **wish)


def _with_sandbox_flag(*from_kubeadm: str) -> Situation:
    flag = "pod-infra-container-image"
    asked = _to_1_35().odd(["cp1", "w1"], sets(kubelet=Kubelet(True, {flag: ["pause"]})))
    return asked_anew(asked.odd(from_kubeadm, sets(kubeadm_kubelet_flags=[flag])))


def fetched(asked: Situation) -> Situation:
    for machine in asked.world.machines.values():
        for version in map(str, asked.settings.kube_version):
            machine.targets |= {f"kubernetes-{version}"}
    return asked


def _old_runtime(host: Any) -> None:
    host.api.nodes["w1"].runtime = "containerd://1.7.24~ds1"


def _edited(names: tuple[str, ...], flag: str, value: str, **wish: Any) -> Situation:
    return old(**wish).each(names, flags=updated(KUBEADM_FLAGS, {(API, flag): value}))


def _edit(kind: str, edit: object, **wish: Any) -> Situation:
    edits = {"flags": {}, "mounts": {}, "environment": {}, "other": [], kind: edit}
    return old(hand_edits="keep", **wish).odd(["cp1"], sets(hand_edits={API: edits}))


def _pinned(tag: str, ours: bool = True, **wish: Any) -> Situation:
    return fetched(old(etcd=tag, **wish).facts(pin=f"{tag}-0", our_pin=f"{tag}-0" * ours))


def _planes_done(asked: Situation) -> Situation:
    for name in ALL:
        running(asked, name, plane="1.33.4", kubelet="1.33.4", etcd="3.5.21")
    return fetched(asked).facts(version="1.33.4")


def with_addons(asked: Situation, **images: str) -> Situation:
    return asked.facts(addons=frozenset({**kubeadm_addons(asked.world.version), **images}.items()))


def with_max_pods(**wish: Any) -> Situation:
    return fetched(old(**wish)).each(["cp2", "w1"], kubelet_settings=frozenset({("maxPods", 200)}))


def plans() -> Stories:
    unlisted, unjoined = old(workers=2), old()
    unlisted.workers.remove("w2")
    unjoined.workers.append("w2")
    unjoined.world.machines["w2"] = blank("w2")
    by_hand = running(fetched(old()), "cp2", plane="1.33.4", etcd="3.5.21").facts(version="1.33.4")
    failed = until(fetched(old(workers=0)), "upgrade_apiserver on cp1")
    renamed = old(workers=0).add_worker("w1").machine("w1", hostname="Box", node_name="node-7")
    renamed.world.nodes["node-7"] = renamed.world.nodes.pop("w1")
    drifted = old("external").machine("cp2", etcd_servers=("https://10.0.1.1:2379",))
    return {
        "Nothing is known of the target yet": old().machine("cp1", foreseen=frozenset()),
        "Nothing is fetched yet": old(),
        "From 1.33 to 1.34, with the hop that etcd needs": old(at="1.33.4", workers=0, kube_version="1.34.1"),
        "From 1.33 to 1.37": to_1_37(size=1).facts(
            flags=frozenset({(("etcd", "experimental-memory-mlock"), "true")})
        ),
        "External etcd from 3.4 to 3.7": to_1_37(
            "external", 1, etcd="3.4.30", kube_version=None, etcd_version="3.7.0"
        ),
        "etcd 3.7 passes over a variable": to_1_37(
            "external", 1, etcd="3.7.0", kube_version=None, etcd_version="3.7.0"
        ),
        "The check of the v2 store is waived": old(
            "external",
            1,
            etcd="3.5.32",
            kube_version=None,
            etcd_version="3.6.4",
            ignore_preflight_errors="v2store",
        ),
        "v1beta3 is migrated": old(size=1, workers=0, at="1.36.3", etcd="3.7.0", kube_version="1.37.2").facts(
            api_version="v1beta3"
        ),
        "cgroup v1 is accepted": _to_1_35()
        .odd(["cp1", "w1"], sets(cgroup_v1=True))
        .odd(
            ["cp1"],
            sets(kubelet_patches={"kubeletconfiguration+json.json": _ACCEPTING}),
        )
        .odd(["w1"], sets(kubelet_configuration=None, other_kubelet_configurations=["failCgroupV1: false"])),
        "kubeadm's own obsolete flag": _with_sandbox_flag("cp1", "w1"),
        "An untested version, with consent": old(
            size=1, workers=0, at="1.37.2", kube_version="1.38.0", allow_untested=True
        ),
        "Hooks: stacked": fetched(old()).hooks(),
        "A single node": fetched(old(size=1, workers=0)),
        "Two voters, with the outage allowed": fetched(old(size=2, workers=0, allow_outage=True)),
        "A patch release": fetched(old(kube_version="v1.32.9")),
        "A list of versions": fetched(old(at="1.31.2", kube_version="1.32.3,1.33.4")),
        "A list of versions, with a kubelet left of the first": running(
            fetched(old(size=1, workers=0, kube_version="1.32.3,1.33.4")), "cp1", kubelet="1.31.2"
        ),
        "External etcd too, and --etcd-servers has drifted": drifted.play("upgrade", etcd_version="3.5.30"),
        "External etcd alone, through two minors": old(
            "external", etcd="3.4.30", kube_version=None, etcd_version="3.5.32,3.6.4"
        ),
        "Already there": old(at="1.33.4"),
        "Five workers in batches of 40%": _planes_done(old(workers=5, worker_batch="40%")),
        "Two workers in batches of 10%": _planes_done(old(workers=2, worker_batch="10%")),
        "--limit to one control-plane node": fetched(old()).only("cp2"),
        "--limit to one worker, afterwards": _planes_done(old(workers=2)).only("w2"),
        "An etcd newer than kubeadm's is pinned": fetched(old(workers=0, etcd_version="3.5.30")),
        "Our pin is reported": _pinned("3.5.30", at="1.33.4"),
        "Our pin goes once kubeadm reaches it": _pinned("3.5.18", workers=0),
        "The user's own pin stays": _pinned("3.5.18", ours=False, workers=0),
        "etcd 3.5 is kept": old(at="1.33.4", workers=0, kube_version="1.34.1", keep_etcd=True),
        "etcd is kept where kubeadm would choose the same": old(
            workers=0, kube_version="1.32.9", keep_etcd=True
        ),
        "etcd goes to 3.6": _pinned("3.5.32", at="1.33.4", workers=0, kube_version="1.34.1"),
        "A hand edit is kept": fetched(_edited(("cp2",), "v", "4", hand_edits="keep", workers=0)),
        "A hand edit is dropped": fetched(_edited(ALL, "v", "4", hand_edits="drop", workers=0)),
        "A kubelet's setting is kept": with_max_pods(hand_edits="keep"),
        "A kubelet's setting is dropped": with_max_pods(hand_edits="drop"),
        "Add-ons": fetched(with_addons(old())),
        "Add-ons, and nothing is fetched yet": with_addons(old("external", workers=0)),
        "Add-ons are kept": fetched(with_addons(old(size=1, workers=0, keep_addons=True))),
        "CoreDNS is the user's own build": fetched(
            with_addons(old(size=1, workers=0), coredns="own/coredns:v1.9.0")
        ),
        "CoreDNS is newer than kubeadm's": fetched(
            with_addons(old(size=1, workers=0), coredns="k8s/coredns:v1.13.1")
        ),
        "Add-ons on Kubespray": fetched(with_addons(old("external", workers=0))).facts(kubespray=True),
        "kube-vip mounts admin.conf": with_kube_vip(fetched(old(workers=0)), 200),
        "Kubespray's ETCD_PROXY=off": old(
            "external", etcd="3.5.32", kube_version=None, etcd_version="3.6.4"
        ).machine("etcd1", flags=frozenset({(("etcd", "proxy"), "off")})),
        "A virtual kubelet has no version": replace(
            running(fetched(old(size=1)), "w1", kubelet="vk-edge"), workers=[]
        ),
        "One node has patches": old().machine("cp2", patched=True),
        "cp2 was upgraded by hand": by_hand,
        "The new API server on cp1 failed": failed.machine(
            "cp1", broken=frozenset({API}), hung=frozenset({API})
        ),
        "The run died before the gate of w1": until(_planes_done(old(workers=2)), "restart_kubelet on w1"),
        "Inventory, host and Node have three names": _planes_done(running(renamed, "w1", kubelet="1.32.3")),
        "A Node is in no group": _planes_done(unlisted),
        "A worker has no Node": _planes_done(unjoined),
    }


def refusals() -> Stories:
    api = {"resource": "flowschemas", "group": "flowcontrol", "version": "v1beta3", "removed_release": "1.33"}
    lost = old().machine("w1", up=False, node_name="node-7")
    lost.world.nodes["node-7"] = lost.world.nodes.pop("w1")
    keep = {"hand_edits": "keep"}
    return {
        "No version": old(kube_version=None),
        "An unsupported version": old(at="1.30.2", etcd="3.5.15", kube_version=None).play(
            "upgrade", kube_version="1.30.9"
        ),
        "An untested version": old(at="1.37.2", kube_version="1.38.0"),
        "A version that the directory lacks": replace(
            old(kube_version="1.33.99", install_method="directory", install_directory="/srv/programs"),
            offered=frozenset({"kubernetes-1.33.4/kubeadm"}),
        ),
        "The target cannot be asked": old(install_method="none").machine("cp1", foreseen=frozenset()),
        "cgroup v1": _to_1_35().odd(["cp1", "w1"], sets(cgroup_v1=True)),
        "cgroup v1, and its setting is dropped": _to_1_35(hand_edits="drop").odd(
            ["w1"], sets(cgroup_v1=True, kubelet_configuration="failCgroupV1: false")
        ),
        "A removed flag in a kubelet's unit": _with_sandbox_flag("cp1"),
        "Removed and locked feature gates": asked_anew(
            _edited(ALL, "feature-gates", "kube:AppArmor=true,Known=true", hand_edits="keep").odd(
                ["w1"], sets(other_kubelet_configurations=["featureGates: {SidecarContainers: false}"])
            )
        ),
        "A removed flag of the API server": _edited(ALL, "cloud-provider", "external", hand_edits="keep"),
        "An old container runtime": old(at="1.37.2", kube_version="1.38.0", allow_untested=True).odd(
            ALL, _old_runtime
        ),
        "A worker is a control-plane node under another name": old().machine(
            "w1", hostname="cp3", address="10.0.0.3"
        ),
        "A downgrade": old(kube_version="1.32.1"),
        "A skipped minor": old(at="1.31.2"),
        "A skipped minor, while patches are to be shared": old(at="1.31.2").machine("cp1", patched=True),
        "An image with no version": old().odd(["cp2"], lambda host: setattr(host.pods[API], "tag", "")),
        "API servers two minors apart": running(old(at="1.31.2"), "cp1", plane="1.33.4"),
        "Old kubelets": running(running(old(workers=3), "w1", kubelet="1.29.1"), "w3", kubelet="1.28.0"),
        "A kubelet that is ahead": running(old(), "w1", kubelet="1.34.1"),
        "--limit with a list": old(at="1.31.2", kube_version="1.32.3,1.33.4").only("cp1"),
        "--limit to no host of the cluster": old().only("bastion"),
        "--limit to a worker, too early": old().only("cp1", "w1"),
        "etcd is to be kept and upgraded": old(keep_etcd=True, etcd_version="3.5.30"),
        "A downgrade of etcd": old(etcd_version="3.5.12"),
        "An unsupported etcd": old(etcd_version="4.0.0", allow_untested=True),
        "A skipped minor of etcd": old(
            "external", etcd="3.6.4", kube_version=None, etcd_version="3.9.0", allow_untested=True
        ),
        "etcd is too old for kubeadm": old("external", etcd="3.4.30"),
        "--limit leaves out a member that is too old for 3.6": old(at="1.33.4", kube_version="1.34.1").only(
            "cp1"
        ),
        "A flag that 3.6 lacks": old(etcd="3.5.32", etcd_version="3.6.4").machine(
            "cp1", flags=KUBEADM_FLAGS | {(("etcd", "enable-v2"), "true")}
        ),
        "Two voters": fetched(old(size=2)),
        "A removed API is in use": old().odd(["cp3"], sets(deprecated_apis=[api])),
        "A disk is full": old().odd(["w1"], sets(free_bytes={"/var/lib/containerd": 2**29})),
        "A worker is down": old().machine("w1", up=False),
        "A worker is down, and only it knows its Node": lost,
        "A control-plane host is down": old().kill(3),
        "Hand edits could not be looked for": old().odd(["cp2"], sets(errors=["kubeadm's dry run failed."])),
        "No API server serves": old(size=1).machine(
            "cp1", broken=frozenset({API}), marks=frozenset({"upgrading"})
        ),
        "A host has yet to join": old().add(4),
        "A host has yet to leave": replace(old(), leaving=["cp3"]),
        "A control-plane host is not listed": old("external").unlist("cp2"),
        "Hand edits, and no choice": _edited(ALL[:2], "v", "4"),
        "A kubelet's setting, and no choice": with_max_pods(),
        "A kubelet's file is damaged": old().odd(["w1"], sets(kubelet_configuration="maxPods: [")),
        "A worker's file is no text": old().odd(["w1"], sets(errors=["config.yaml is not UTF-8 text."])),
        "A kubelet's secret setting": old(hand_edits="keep").odd(
            ["w1"], sets(kubelet_configuration="staticPodURLHeader: hidden")
        ),
        "Ansible has chosen a Python of the user's": old()
        .machine("cp2", missing_packages=("python3-yaml",))
        .odd(["cp2"], sets(python="/usr/local/bin/python3.13")),
        "Hand edits that differ": _edited(ALL[:1], "v", "4", **keep).machine(
            "cp2", flags=KUBEADM_FLAGS | {((API, "v"), "2")}
        ),
        "One node overrides a flag of kubeadm's": _edited(ALL[:1], "authorization-mode", "RBAC", **keep),
        "A hand edit with the node's address": _edited(ALL[:1], "bind-address", "10.0.0.1", **keep),
        "A hand edit with a path": _edited(ALL[:1], "audit-log-path", "/var/log/audit", **keep),
        "A hand edit of the resources": _edit("other", ["its resources differs"]),
        "A variable, with v1beta3": _edit("environment", {"GOGC": "0a"}).facts(api_version="v1beta3"),
    }
