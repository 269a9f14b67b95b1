---
breaking_changes:
  - A ``quorate_*`` setting that only some hosts have is refused. It used to change every node.
    Set it for the group ``all`` or ``kube_control_plane``, or with ``-e``.
  - The report has mode 0600. If another user reads it, change its mode or owner after the run.
  - A fraction that a template or a dynamic inventory gives as a flag's value is refused, since it may have lost a zero.
    Put it in quotes, or add ``| string``.
  - Each task of a step, a hook's included, ends after about eight times ``quorate_timeout``.
    Give a hook's task that needs longer its own ``timeout``.
security_fixes:
  - A password or file that contained ``{{`` or ``{%`` was quoted in the output and in the report.
bugfixes:
  - With Ansible's stock SSH settings, a host that died in a step left the run waiting. It is now noticed within 35 s.
  - The lock no longer lapses during a long hook.
  - An unquoted flag value such as ``1.10`` is passed on as written.
  - Content tagged ``!!binary`` is written as its text, or refused if it is not UTF-8.
  - A device or pipe in ``quorate_report`` or ``quorate_prometheus_file`` is refused, not replaced.
  - A changed manifest keeps its comments. Before kubeadm writes one anew, it is copied to ``/var/lib/quorate/replaced``.
  - Lines with ``export`` in ``/etc/etcd.env`` no longer count as set where systemd ignores them.
