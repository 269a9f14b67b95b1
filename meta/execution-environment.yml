---
# The controller needs no Python package beyond ansible-core. PyYAML belongs on the hosts.
version: 1
dependencies:
  system: meta/ee-bindep.txt
