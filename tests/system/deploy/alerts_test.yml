# For `promtool test rules`: each alert is quiet in a healthy fleet and a short upset, then fires.
rule_files: [../../../deploy/prometheus/alerts.yml]
tests:
  - name: a takeover is quiet, and standbys alone are not
    interval: 1m
    input_series:
      - {series: 'reprise_coordinator_leading{instance="a"}', values: 1x4 0x20}
      - {series: 'reprise_coordinator_leading{instance="b"}', values: 0x5 1x4 0x20}
    alert_rule_test:
      - {alertname: RepriseNoLeader, eval_time: 5m}
      - {alertname: RepriseNoLeader, eval_time: 7m}
      - alertname: RepriseNoLeader
        eval_time: 13m
        exp_alerts: &no_leader
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No coordinator leads. Read a coordinator's /healthz, and check PostgreSQL.

  - name: no coordinator answers at all
    interval: 1m
    alert_rule_test:
      - {alertname: RepriseNoLeader, eval_time: 2m, exp_alerts: *no_leader}

  - name: results cannot be stored, whichever file cannot grow
    interval: 1m
    input_series:
      - {series: 'reprise_coordinator_storing_failure', values: 0 stale 0 0 stale}
      - {series: 'reprise_coordinator_storing_failure{cause="a deadlock"}', values: _ 1 stale}
      - {series: 'reprise_coordinator_storing_failure{cause="file 1 is full"}', values: _x4 1 stale}
      - {series: 'reprise_coordinator_storing_failure{cause="file 2 is full"}', values: _x5 1x9}
    alert_rule_test:
      - {alertname: RepriseCannotStore, eval_time: 3m}
      - alertname: RepriseCannotStore
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 'Results cannot be stored: file 2 is full'}

  - name: a worker is lost, unless it is drained, away or only restarts
    interval: 1m
    input_series:
      - {series: 'reprise_fleet_worker_online{worker="gone", state="approved"}', values: 1 0x20}
      - {series: 'reprise_fleet_worker_online{worker="back", state="approved"}', values: 1 0 0 1x20}
      - {series: 'reprise_fleet_worker_online{worker="off", state="draining"}', values: 0x20}
      - {series: 'reprise_fleet_worker_online{worker="pilot", state="approved"}', values: 1 0x20}
      - {series: 'reprise_fleet_worker_away{worker="pilot"}', values: _ 1x20}
    alert_rule_test:
      - {alertname: RepriseWorkerLost, eval_time: 2m}
      - alertname: RepriseWorkerLost
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, worker: gone}
            exp_annotations: {summary: "The worker gone is offline. Start it, or drain or retire it."}

  - name: a quarantine is followed from one leader to the next
    interval: 1m
    input_series:
      - {series: 'reprise_fleet_slot_quarantined{instance="a", worker="w", slot="3"}', values: 1x3 stale}
      - {series: 'reprise_fleet_slot_quarantined{instance="b", worker="w", slot="3"}', values: _x4 1x9}
    alert_rule_test:
      - {alertname: RepriseSlotQuarantined, eval_time: 3m}
      - alertname: RepriseSlotQuarantined
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, worker: w, slot: "3"}
            exp_annotations: {summary: Slot 3 of w is quarantined. `reprise workers list` says why.}

  - name: a new doubt is told for a day, from one leader to the next
    interval: 1m
    input_series:
      - {series: 'reprise_doubts{instance="a", kind="device"}', values: 0x59 1x60 stale}
      - {series: 'reprise_doubts{instance="b", kind="device"}', values: _x121 1x1500}
      - {series: 'reprise_doubts{instance="b", kind="problem"}', values: 2x1600}
    alert_rule_test:
      - {alertname: RepriseDoubtRaised, eval_time: 30m}
      - alertname: RepriseDoubtRaised
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, kind: device}
            exp_annotations:
              summary: A device is in doubt, and its reruns do not count. See `reprise doubts`.
      - {alertname: RepriseDoubtRaised, eval_time: 26h}

  - name: a new dispute is told for a day, and a restart is none
    interval: 1m
    input_series:
      - {series: 'reprise_disputes_total{instance="a"}', values: 3x20 0x39 1x1540}
      - {series: 'reprise_disputes_total{instance="b"}', values: 0x1600}
    alert_rule_test:
      - {alertname: RepriseNewDispute, eval_time: 40m}
      - alertname: RepriseNewDispute
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A record is newly disputed. `reprise sync` names it, as does the view `records`.
      - {alertname: RepriseNewDispute, eval_time: 26h}

  - name: a long build is no stall
    interval: 1m
    input_series:
      - {series: reprise_queue_stalled_seconds, values: 0+60x20}
    alert_rule_test:
      - {alertname: RepriseQueueStalled, eval_time: 11m}
      - alertname: RepriseQueueStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Jobs that a slot fits are queued, and nothing moves. See `reprise status`.

  - name: results that pass through are no pile
    interval: 1m
    input_series:
      - {series: 'reprise_worker_spool_results{instance="cut"}', values: 0 1+1x7 8x20}
      - {series: 'reprise_worker_spool_results{instance="busy"}', values: 0 1x6 0 2x6 0 1x6}
    alert_rule_test:
      - {alertname: RepriseSpoolGrowing, eval_time: 9m}
      - alertname: RepriseSpoolGrowing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: cut}
            exp_annotations:
              summary: Results pile up on cut, and are kept there. Check its link to the coordinator.
