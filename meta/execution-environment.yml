---
# The controller needs no Python package beyond ansible-core. requests and PyYAML belong on the hosts.
version: 1
dependencies:
  system: meta/ee-bindep.txt
