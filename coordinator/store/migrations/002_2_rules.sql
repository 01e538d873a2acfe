-- The rules that SQL must repeat, each in one function. tests/system/coordinator/test_rules.py holds
-- them, and contradicts(), against the C that the comments name.

-- verdict_weight()
CREATE FUNCTION verdict_weight(verdict text) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN verdict = 'match' THEN 'confirming'
                WHEN verdict IN ('slower', 'faster') THEN 'refuting'
                WHEN verdict = 'incorrect' THEN 'veto' ELSE 'nothing' END;

-- budget_is_spent()
CREATE FUNCTION budget_is_spent(c campaign) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN coalesce(c.spent_ms >= c.budget_ms, false);

-- level_is_reproducible(). This is a record's level without its reruns.
CREATE FUNCTION catalog_level(has_raw_evidence boolean, has_source boolean) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN has_raw_evidence AND has_source THEN 'reproducible' ELSE 'reported' END;

-- What follows only uses them.

CREATE OR REPLACE FUNCTION is_contested(digest text) RETURNS boolean LANGUAGE sql
    STABLE STRICT SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
    SELECT EXISTS (SELECT FROM rerun_fact
                    WHERE run_digest = digest COLLATE "C" AND valid
                      AND verdict_weight(verdict) IN ('refuting', 'veto'))
$$;

CREATE OR REPLACE FUNCTION may_spend(c campaign) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN c.state = 'running' AND NOT budget_is_spent(c);

CREATE OR REPLACE VIEW record_fact AS
SELECT r.run_digest, r.source, r.status, r.claimed_ns, r.observed_at, r.has_raw_evidence,
       r.implementation_digest, r.workload_digest, r.protocol_digest, r.environment_digest,
       r.run_name, r.run_title, r.run_benchmark, r.is_rerun,
       run.metadata ->> 'name' AS name,
       run.metadata ->> 'title' AS title,
       run.spec #>> '{sourceNative,benchmark}' AS benchmark,
       environment.spec #>> '{hardware,product}' AS hardware,
       operation.digest AS operation_digest,
       operation.metadata ->> 'name' AS operation_name,
       implementation.spec #>> '{source,contentDigest}' AS source_digest,
       catalog.level = 'reproducible' AS reproducible,
       coalesce(s.level, catalog.level) AS level,
       coalesce(s.disputed, false) AS disputed,
       coalesce(s.independent, 0) AS independent,
       (SELECT min(w.reason) FROM record_alias a JOIN withdrawal w ON w.kernelindex_id = a.alias
         WHERE a.run_digest = r.run_digest AND a.is_id) AS withdrawn
  FROM record r
  LEFT JOIN manifest run ON run.digest = r.run_digest
  LEFT JOIN manifest environment
    ON environment.digest = r.environment_digest AND environment.kind = 'ExecutionEnvironment'
  LEFT JOIN manifest implementation
    ON implementation.digest = r.implementation_digest
   AND implementation.kind = 'ImplementationRevision'
  LEFT JOIN manifest workload ON workload.digest = r.workload_digest
  LEFT JOIN manifest operation
    ON operation.digest = workload.spec ->> 'operationSpecDigest' AND operation.kind = 'OperationSpec'
  LEFT JOIN standing_fact s ON s.run_digest = r.run_digest
  LEFT JOIN implementation i ON i.digest = r.implementation_digest
 CROSS JOIN LATERAL (SELECT catalog_level(r.has_raw_evidence, i.has_source) AS level) catalog;

CREATE OR REPLACE VIEW campaign_fact AS
WITH corrections AS MATERIALIZED (
    SELECT * FROM tally_corrections()
), leases AS MATERIALIZED (
    SELECT (SELECT campaign_id FROM lane WHERE id = lane_id), count(*) AS jobs
      FROM (SELECT (SELECT lane_id FROM job WHERE id = a.job_id)
              FROM attempt a WHERE state <> 'ended') live
     GROUP BY lane_id
)
SELECT name, target, priority,
       CASE WHEN state <> 'running' THEN state
            WHEN (j).queued + leased = 0 THEN 'done'
            WHEN budget_is_spent(c) AND leased = 0 THEN 'out_of_budget'
            ELSE 'running' END AS state,
       (r).records,
       (t).replicated + CASE target WHEN 'verified' THEN (t).verified ELSE 0 END + (
           SELECT coalesce(sum(replicated + CASE target WHEN 'verified' THEN verified ELSE 0 END), 0)
             FROM corrections WHERE campaign_id = c.id)::bigint AS at_target,
       (t).disputed + (SELECT coalesce(sum(disputed), 0)
                         FROM corrections WHERE campaign_id = c.id)::bigint AS disputed,
       (r).blocked,
       CASE WHEN state = 'cancelled' THEN 0 ELSE (r).records - (r).closed END AS pending,
       (r).reopened,
       CASE WHEN state = 'cancelled' THEN 0 ELSE (j).queued END AS jobs_queued,
       leased AS jobs_leased,
       (j).jobs - (j).queued - leased - (j).abandoned AS jobs_done,
       (j).abandoned AS jobs_abandoned,
       CASE WHEN state = 'cancelled' THEN (j).queued ELSE 0 END AS jobs_cancelled,
       spent_ms / 1000.0::float8 AS spent_seconds, budget_ms / 1000.0::float8 AS budget_seconds,
       created_by, created_at, (j).lanes
  FROM campaign c
 CROSS JOIN LATERAL (
       SELECT count_jobs(c.id) AS j, count_outcomes(c.id) AS r, tally_of(c.id) AS t,
              (SELECT coalesce(sum(jobs), 0) FROM leases WHERE campaign_id = c.id)::bigint AS leased
       OFFSET 0) counts;

CREATE OR REPLACE VIEW reprise.reruns AS
SELECT r.id, r.run_digest, r.attempt_id, c.name AS campaign, r.worker, r.device_name,
       r.device_hash, r.binding, r.status, r.verdict, r.reason, r.trials, r.measured_ns, r.low_ns,
       r.high_ns,
       r.valid AND verdict_weight(r.verdict) <> 'nothing' AS counted, r.lapse,
       r.stored_at
  FROM rerun_fact r
  JOIN campaign c ON c.id = r.campaign_id;
