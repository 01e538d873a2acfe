-- The rules that SQL must repeat, each in one function. tests/system/evidence/test_rules.py holds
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

-- As before, but it reads the tallies once. Under an old snapshot each has many versions.
CREATE OR REPLACE VIEW tally_change AS
SELECT m.campaign_id,
       sum((level_after = 'verified')::integer - (level_before = 'verified')::integer) AS verified,
       sum((level_after = 'replicated')::integer - (level_before = 'replicated')::integer)
           AS replicated,
       sum(disputed_after::integer - disputed_before::integer) AS disputed
  FROM evidence_event e
 CROSS JOIN LATERAL (SELECT * FROM tallies_with(e.run_digest) campaign_id OFFSET 0) m
 WHERE e.id > (SELECT min(through) FROM tally) AND e.id <= (SELECT max(id) FROM evidence_event)
   AND e.id > ((SELECT jsonb_object_agg(campaign_id, through) FROM tally) -> m.campaign_id::text)::bigint
 GROUP BY 1;
