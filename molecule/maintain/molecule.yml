---
# Hosts are patched and rebooted, and the kubelets reconfigured, with a soak and a change window.
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
