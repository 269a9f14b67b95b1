---
- name: Turn the audit log on
  hosts: kube_control_plane
  become: true
  gather_facts: false
  roles:
    - role: quorate.controlplane.apiserver
      apiserver_flags:
        audit-policy-file: /etc/kubernetes/audit/policy.yaml
        audit-log-path: "-"
      apiserver_mounts:
        audit: {hostPath: /etc/kubernetes/audit}
      apiserver_files:
        /etc/kubernetes/audit/policy.yaml:
          apiVersion: audit.k8s.io/v1
          kind: Policy
          rules: [{level: Metadata, verbs: [deletecollection]}]
      apiserver_settle: 5
