---
# Prometheus rules for the metrics of health.yml, when that runs at least every 15 minutes.
groups:
  - name: quorate
    rules:
      - alert: ControlPlaneUnhealthy
        expr: quorate_condition_severity{severity="error"} == 1
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.type }} {{ $labels.host }}. Run health.yml."
      - alert: ControlPlaneWarning
        expr: quorate_condition_severity{severity="warning"} == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.type }} {{ $labels.host }}. Run health.yml."
      - alert: EtcdNearQuota
        expr: quorate_etcd_database_bytes / quorate_etcd_quota_bytes > 0.9
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: etcd will soon take no writes. Run defrag.yml."
      - alert: ControlPlaneCertificateExpiring
        expr: quorate_first_expiry_seconds < 7 * 86400
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: a certificate expires within a week. Run renew_certs.yml."
      - alert: ControlPlaneBackupOld
        expr: quorate_health_timestamp_seconds unless quorate_backup_age_seconds < 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} has no backup of the last two days. Run backup.yml."
      - alert: ControlPlaneNotChecked
        expr: time() - quorate_health_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: health.yml has not run for an hour."
