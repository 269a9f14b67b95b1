---
namespace: quorate
name: controlplane
version: 0.1.0
readme: README.md
authors:
  - The quorate.controlplane contributors
description: Change a live Kubernetes control plane without an outage
license:
  - GPL-3.0-or-later
tags:
  - infrastructure
  - kubernetes
  - etcd
  - kubeadm
repository: https://example.org/quorate/controlplane
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - changelogs/.plugin-cache.yaml
  - conftest.py
  - molecule
  - playbooks/collections
  - pyproject.toml
  - requirements-*
  - tests
