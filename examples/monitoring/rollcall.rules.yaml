# Alerts for Prometheus. They follow Rollcall's own findings, so they agree with `rollcall doctor` and the dashboard.
# docs/runbook.md has a section for each `reason`.
groups:
  - name: rollcall
    rules:
      - alert: RollcallDown
        expr: up{job="rollcall"} == 0 or absent(up{job="rollcall"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Rollcall cannot be scraped.
          description: Clusters keep running, but nothing joins or heals. Run `rollcall doctor`.
          runbook: docs/runbook.md#rollcallunusable

      # These do not pass by themselves, or do harm each minute that they last.
      - alert: RollcallEmergency
        expr: rollcall_findings{reason=~"EtcdSplit|ControlPlaneLost"} > 0
        labels: { severity: critical }
        annotations: &finding
          summary: "Cluster {{ $labels.cluster }}: {{ $labels.reason }}"
          description: Run `rollcall doctor -c {{ $labels.cluster }}` for the cause and the cure.
          runbook: docs/runbook.md#{{ $labels.reason | toLower }}

      # A reboot or a replacement that goes well ends within this time.
      - alert: RollcallBroken
        expr: rollcall_findings{level="broken", reason!~"EtcdSplit|ControlPlaneLost"} > 0
        for: 5m
        labels: { severity: critical }
        annotations: *finding

      - alert: RollcallAdvice
        expr: rollcall_findings{level="advice"} > 0
        for: 1h
        labels: { severity: info }
        annotations: *finding
