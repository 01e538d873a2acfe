-- What keeps `status` and the dashboards from reading all of the history. The leader pays for each
-- entry, so these either grow only at their end or hold only rare rows.

CREATE INDEX ON rerun (stored_at);
CREATE INDEX ON evidence_event (at);
CREATE INDEX ON attempt (ended_at) WHERE ended_at IS NOT NULL;

-- The second condition keeps the leader, which looks for a job's faults, from reading all of these.
CREATE INDEX attempt_without_result ON attempt (ended_at)
    WHERE outcome <> 'result' AND ended_at IS NOT NULL;
CREATE INDEX evidence_event_disputed ON evidence_event (run_digest, id) WHERE disputed_after;
CREATE INDEX job_abandoned ON job (lane_id) WHERE state = 'abandoned';
CREATE INDEX record_with_raw_evidence ON record (run_digest) WHERE has_raw_evidence;
