---
bugfixes:
  - remediate.yml - when no cluster has come up and a spare or a leaving host cannot be inspected, the refusal
    names that host and the way out. It used to speak of lost quorum.
  - remediate.yml - hosts whose Python lacks PyYAML are named, or get the package with
    ``quorate_install_python_packages``. They used to be taken for lost quorum.
