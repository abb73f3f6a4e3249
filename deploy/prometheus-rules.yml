# Alerts for Weir's runners. Thresholds are each job's own `alarms`, so these rules need no tuning.
# Every runner of a job tells of the whole job, which is why they take the `max`.
groups:
  - name: weir
    rules:
      - alert: WeirLag
        expr: max by (weir_job, weir_region) (weir_alarm{alarm="lag"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.weir_job }} is behind. `weir status {{ $labels.weir_job }}` shows in which input.'

      - alert: WeirParkedTooLong
        expr: max by (weir_job, weir_region) (weir_alarm{alarm="parked"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.weir_job }} has a message that has long waited for a version or a row.'

      - alert: WeirDeadLetters
        expr: max by (weir_job, weir_region) (weir_alarm{alarm="deadLetters"}) == 1
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.weir_job }} has dead letters. `weir dlq list {{ $labels.weir_job }}` shows them.'

      - alert: WeirRetentionNearlyOver
        expr: max by (weir_job, weir_region) (weir_alarm{alarm="retention"}) == 1
        labels: { severity: critical }
        annotations:
          summary: 'Retention will soon remove records that {{ $labels.weir_job }} has not read.'

      - alert: WeirJobFailed
        expr: max by (weir_job, weir_region, instance) (weir_job_phase{phase="failed"}) == 1
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.weir_job }} has stopped for good on {{ $labels.instance }}. Its log says why.'

      # Over a window, as a failed liveness probe restarts the runner, which then starts out well.
      - alert: WeirJobStuck
        expr: max by (weir_job, weir_region, instance) (max_over_time(weir_job_phase{phase="stuck"}[10m])) == 1
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.weir_job }} has been stuck on {{ $labels.instance }}. Its log says where.'

      - alert: WeirJobIsolated
        expr: max by (weir_job, weir_region, instance) (weir_job_isolated) == 1
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.weir_job }} runs apart on {{ $labels.instance }}, after a thread stalled or crashed.'

      - alert: WeirStatusUnknown
        expr: min by (weir_job, weir_region) (weir_status_age_seconds) > 120
        labels: { severity: critical }
        annotations:
          summary: 'No runner of {{ $labels.weir_job }} gets an answer from the cluster, so its alarms are out of date.'

      # With its last runner a job loses all its metrics, and no other rule could fire.
      - alert: WeirJobGone
        expr: |
          max by (weir_job, weir_region) (max_over_time(weir_status_age_seconds[1d]))
            unless max by (weir_job, weir_region) (weir_status_age_seconds)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No runner of {{ $labels.weir_job }} can be scraped.'
