---
# A pod on each worker that resolves a name and calls the API with its own token. No drain evicts it.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: workload}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: workload}
    rules:
      - {apiGroups: [""], resources: [configmaps], verbs: [get]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: workload}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: workload}
    subjects:
      - {kind: ServiceAccount, name: workload, namespace: default}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: workload}
    spec:
      selector:
        matchLabels: {app: workload}
      template:
        metadata:
          labels: {app: workload}
        spec:
          serviceAccountName: workload
          containers:
            - {name: client, image: "registry.k8s.io/lab-client:1"}
