---
control_plane: [cp1, cp2, cp3]
workers: [worker1]
version: 1.32.3
etcd_version: 3.5.16
later_versions: [1.33.4]
later_etcd_versions: [3.5.30]
apt: true
apiserver_args:
  shutdown-delay-duration: 10s
  shutdown-watch-termination-grace-period: 5s
hostnames: {cp2: Second-Host, worker1: Worker-Host}
node_names: {cp2: second-node, worker1: worker-node}
