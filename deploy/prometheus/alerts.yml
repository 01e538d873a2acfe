# Alert rules for one fleet. docs/reference/operations.md explains the metrics, and what to do.
groups:
  - name: reprise
    rules:
      - alert: RepriseNoLeader
        expr: absent(reprise_coordinator_leading == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No coordinator leads. Read a coordinator's /healthz, and check PostgreSQL.

      # The cause is looked up apart, since a label that changes would start the wait anew.
      - alert: RepriseCannotStore
        expr: max(reprise_coordinator_storing_failure) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Results cannot be stored:
            {{ with query "reprise_coordinator_storing_failure == 1" }}{{ . | first | label "cause" }}{{ end }}

      - alert: RepriseWorkerLost
        expr: >-
          max by (worker) (reprise_fleet_worker_online{state="approved"}) == 0
          unless on (worker) reprise_fleet_worker_away
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The worker {{ $labels.worker }} is offline. Start it, or drain or retire it.

      - alert: RepriseSlotQuarantined
        expr: max by (worker, slot) (reprise_fleet_slot_quarantined) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Slot {{ $labels.slot }} of {{ $labels.worker }} is quarantined.
            `reprise workers list` says why.

      # A doubt stands until it is lifted, so this fires for a day after each new one.
      - alert: RepriseDoubtRaised
        expr: max by (kind) (reprise_doubts) > min by (kind) (min_over_time(reprise_doubts[1d]))
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} is in doubt, and its reruns do not count. See `reprise doubts`.

      - alert: RepriseNewDispute
        expr: sum(increase(reprise_disputes_total[1d])) > 0
        labels: {severity: warning}
        annotations:
          summary: A record is newly disputed. `reprise sync` names it, as does the view `records`.

      # A build may take 10 minutes without a sign of life.
      - alert: RepriseQueueStalled
        expr: max(reprise_queue_stalled_seconds) > 900
        labels: {severity: critical}
        annotations:
          summary: Jobs that a slot fits are queued, and nothing moves. See `reprise status`.

      # A worker without a coordinator gets no new job, so a spool that stays full counts too.
      - alert: RepriseSpoolGrowing
        expr: min_over_time(reprise_worker_spool_results[10m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Results pile up on {{ $labels.instance }}, and are kept there.
            Check its link to the coordinator.
