# For `promtool test rules`.
rule_files: [../../examples/monitoring/rollcall.rules.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="rollcall"}', values: 1x70 0x10 }
      - { series: 'rollcall_findings{cluster="prod",reason="ControlPlaneLost",level="broken"}', values: 1x10 stale }
      - { series: 'rollcall_findings{cluster="prod",reason="QuorumLost",level="broken"}', values: 1x10 stale }
      - { series: 'rollcall_findings{cluster="prod",reason="ControlPlaneSilent",level="broken"}', values: 1x2 stale }
      - { series: 'rollcall_findings{cluster="prod",reason="VersionSkew",level="advice"}', values: 1x70 }
    alert_rule_test:
      - eval_time: 0m
        alertname: RollcallEmergency
        exp_alerts:
          - exp_labels: { cluster: prod, reason: ControlPlaneLost, level: broken, severity: critical }
            exp_annotations:
              summary: "Cluster prod: ControlPlaneLost"
              description: &doctor Run `rollcall doctor -c prod` for the cause and the cure.
              runbook: docs/runbook.md#controlplanelost
      - { eval_time: 4m, alertname: RollcallBroken }
      - eval_time: 5m
        alertname: RollcallBroken
        exp_alerts:
          - exp_labels: { cluster: prod, reason: QuorumLost, level: broken, severity: critical }
            exp_annotations:
              { summary: "Cluster prod: QuorumLost", description: *doctor, runbook: "docs/runbook.md#quorumlost" }
      - { eval_time: 12m, alertname: RollcallBroken }
      - { eval_time: 59m, alertname: RollcallAdvice }
      - eval_time: 60m
        alertname: RollcallAdvice
        exp_alerts:
          - exp_labels: { cluster: prod, reason: VersionSkew, level: advice, severity: info }
            exp_annotations:
              { summary: "Cluster prod: VersionSkew", description: *doctor, runbook: "docs/runbook.md#versionskew" }
      - { eval_time: 75m, alertname: RollcallDown }
      - eval_time: 76m
        alertname: RollcallDown
        exp_alerts:
          - exp_labels: { job: rollcall, severity: critical }
            exp_annotations:
              summary: Rollcall cannot be scraped.
              description: Clusters keep running, but nothing joins or heals. Run `rollcall doctor`.
              runbook: docs/runbook.md#rollcallunusable
