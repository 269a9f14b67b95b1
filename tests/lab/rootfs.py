"""The Debian tree that every node starts from."""

from __future__ import annotations

import hashlib
import shutil
from pathlib import Path

from .programs import debian_mirror
from .shell import cached, run

FILES = Path(__file__).parent / "files"
_PACKAGES = (
    "systemd,systemd-sysv,dbus,python3,python3-yaml,openssh-server,openssl,ca-certificates,sudo,"
    "containerd,runc,containernetworking-plugins,iproute2,iptables,procps,conntrack,curl,kmod,haproxy,faketime,"
    "nginx,libnginx-mod-stream,keepalived"
)
# Units that would touch the host's kernel or devices, or wake up by themselves.
_MASKED = """
    systemd-udevd.service systemd-sysctl.service systemd-modules-load.service systemd-binfmt.service
    proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount getty.target console-getty.service
    systemd-logind.service systemd-timesyncd.service systemd-random-seed.service systemd-pstore.service
    sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount sys-fs-fuse-connections.mount
    dev-hugepages.mount systemd-journald-audit.socket systemd-remount-fs.service timers.target
""".split()  # noqa: SIM905


def tree() -> Path:
    recipe = hashlib.sha256(Path(__file__).read_bytes())
    for path in sorted(p for p in (FILES / "rootfs").rglob("*") if p.is_file()):
        recipe.update(path.read_bytes())
    return cached(f"rootfs-{recipe.hexdigest()[:10]}", _build) / "root"


def _build(target: Path) -> None:
    root = target / "root"
    run(
        "mmdebstrap",
        "--variant=apt",
        f"--include={_PACKAGES}",
        "bookworm",
        root,
        debian_mirror(),
        timeout=1200,
    )
    shutil.copytree(FILES / "rootfs", root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    run("chmod", "-R", "go-w", root / "etc", root / "usr/local")
    (root / "usr/local/sbin/lab-backend").chmod(0o755)
    for name in ("resolv.conf", "machine-id", "apt/sources.list"):
        (root / "etc" / name).write_text("")
    for unit in _MASKED:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    run("chroot", root, "systemctl", "disable", "haproxy", "nginx", "keepalived", "containerd")
    run("chroot", root, "useradd", "--create-home", "--shell", "/bin/bash", "ops")
