-- Joins that several queries share.

-- Whether an implementation, which may arrive after a vouch, shows the package to be other code.
-- binding.c refuses the same when the implementation comes first.
CREATE FUNCTION contradicts(spec jsonb, p package) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT spec #>> '{source,contentDigest}' <> p.entry_digest
        OR spec #>> '{callable,symbol}' <> p.symbol
        OR spec #>> '{callable,interface}' IN ('reprise_dlpack', 'reprise_python') AND (
           coalesce(spec #>> '{projectRevision,treeDigest}', '') <> p.tree_digest OR
           coalesce(spec #>> '{buildVariants,0,install,command}', '') <> p.build_command)
$$;

CREATE VIEW vouch_contradicted AS
SELECT v.run_digest, v.package_id
  FROM vouch v
  JOIN record d USING (run_digest)
  JOIN manifest m ON m.digest = d.implementation_digest
  JOIN package p ON p.id = v.package_id
 WHERE contradicts(m.spec, p);

-- `lapse` says why a rerun is no longer valid. None of its causes can be undone.
CREATE VIEW rerun_fact AS
SELECT r.*, a.job_id, a.worker_id, a.host_hash, a.device_hash, w.name AS worker, l.campaign_id,
       ended.lapse IS NULL AS valid, ended.lapse
  FROM rerun r
  JOIN attempt a ON a.id = r.attempt_id
  JOIN worker w ON w.id = a.worker_id
  JOIN job j ON j.id = a.job_id
  JOIN lane l ON l.id = j.lane_id
 CROSS JOIN LATERAL (
       SELECT CASE WHEN (SELECT true FROM rerun_void v WHERE v.rerun_id = r.id) THEN 'voided'
                   WHEN w.state = 'revoked' THEN 'revoked'
                   WHEN r.binding = 'vouched' AND (
                        SELECT true FROM vouch_contradicted v
                         WHERE (v.run_digest, v.package_id) = (r.run_digest, j.package_id)
                         LIMIT 1) THEN 'contradicted' END AS lapse) ended;

-- As much of a stored level as the valid reruns still uphold. It can only lower: raising is for
-- the leader and level_derive(). Reruns only ever lapse, so no veto or refutation can be new here.
CREATE FUNCTION level_upheld(digest text, stored text) RETURNS text LANGUAGE sql
    STABLE STRICT SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
    WITH valid AS (SELECT verdict, worker_id, host_hash, device_hash FROM rerun_fact
                    WHERE run_digest = digest COLLATE "C" AND valid)
    SELECT CASE WHEN count(*) FILTER (WHERE verdict = 'match') <=
                     count(*) FILTER (WHERE verdict IN ('slower', 'faster')) THEN NULL
                WHEN EXISTS (SELECT FROM valid a, valid b
                              WHERE a.verdict = 'match' AND b.verdict = 'match'
                                AND a.worker_id <> b.worker_id AND a.host_hash <> b.host_hash
                                AND a.device_hash <> b.device_hash) THEN stored
                ELSE 'verified' END
      FROM valid
$$;

CREATE FUNCTION is_contested(digest text) RETURNS boolean LANGUAGE sql
    STABLE STRICT SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
    SELECT EXISTS (SELECT FROM rerun_fact
                    WHERE run_digest = digest COLLATE "C" AND valid
                      AND verdict IN ('slower', 'faster', 'incorrect'))
$$;

-- The standing that may be shown. While a review that may concern it waits, the stored one is held
-- against the reruns, so that a level falls with the commit of its cause, coordinator or none.
CREATE VIEW standing_fact AS
SELECT run_digest, level,
       CASE WHEN NOT in_doubt THEN disputed
            WHEN is_contested(run_digest) THEN level IS NULL ELSE false END AS disputed,
       CASE level WHEN 'replicated' THEN independent WHEN 'verified' THEN 1 ELSE 0 END AS independent
  FROM (SELECT run_digest, disputed, independent, in_doubt,
               CASE WHEN in_doubt THEN level_upheld(run_digest, level) ELSE level END AS level
          FROM (SELECT s.*,
                       CASE WHEN NOT EXISTS (SELECT FROM review) THEN false
                            WHEN EXISTS (SELECT FROM review
                                          WHERE run_digest IS NULL AND worker_id IS NOT NULL) THEN true
                            ELSE EXISTS (SELECT FROM review WHERE run_digest = s.run_digest) OR
                                 EXISTS (SELECT FROM review WHERE run_digest IS NULL) AND
                                 EXISTS (SELECT FROM vouch WHERE run_digest = s.run_digest)
                       END AS in_doubt
                  FROM standing s) stored) upheld;

CREATE VIEW record_fact AS
SELECT r.*,
       run.metadata ->> 'name' AS name,
       run.metadata ->> 'title' AS title,
       run.spec #>> '{sourceNative,benchmark}' AS benchmark,
       environment.spec #>> '{hardware,product}' AS hardware,
       operation.digest AS operation_digest,
       operation.metadata ->> 'name' AS operation_name,
       implementation.spec #>> '{source,contentDigest}' AS source_digest,
       evidence.reproducible,
       coalesce(s.level, CASE WHEN evidence.reproducible THEN 'reproducible' ELSE 'reported' END)
           AS level,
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
 CROSS JOIN LATERAL (
       SELECT r.has_raw_evidence AND coalesce(
           implementation.spec ? 'source' OR implementation.spec -> 'projectRevision' ? 'repository',
           false) AS reproducible) evidence;

-- A record as the leader needs it: with the standing that it last wrote, and every rerun.
CREATE VIEW record_state AS
SELECT f.run_digest, f.claimed_ns, f.reproducible,
       EXISTS (SELECT FROM withdrawal) AND EXISTS (
           SELECT FROM record_alias a JOIN withdrawal w ON w.kernelindex_id = a.alias
            WHERE a.run_digest = f.run_digest AND a.is_id OFFSET 0) AS withdrawn,
       coalesce(s.level, CASE WHEN f.reproducible THEN 'reproducible' ELSE 'reported' END) AS level,
       coalesce(s.disputed, false) AS disputed,
       (SELECT json_agg(json_build_object(
                   'verdict', r.verdict, 'valid', r.valid, 'campaign', r.campaign_id,
                   'worker', r.worker_id, 'host', r.host_hash, 'device', r.device_hash,
                   'retried', CASE WHEN r.verdict = 'failed' THEN r.id <= (
                       SELECT c.retried_after FROM campaign_record c
                        WHERE (c.campaign_id, c.run_digest) = (r.campaign_id, r.run_digest)) END)
                   ORDER BY r.id)
          FROM rerun_fact r WHERE r.run_digest = f.run_digest) AS history
  FROM (SELECT run_digest, claimed_ns,
               has_raw_evidence AND (SELECT has_source FROM implementation
                                      WHERE digest = implementation_digest) IS TRUE AS reproducible
          FROM record) f
  LEFT JOIN standing s ON s.run_digest = f.run_digest;

-- A worker with the exact device names that its approval covers.
CREATE VIEW worker_fact AS
SELECT w.*,
       w.hardware || coalesce((SELECT jsonb_agg(p.device_name) FROM product_device p
                                WHERE w.hardware ? p.product), '[]') AS device_names,
       w.state IN ('approved', 'draining') AND w.connected AND
           w.last_seen_at > now() - interval '30 s' AS online
  FROM worker w;

-- How long a job has taken before, as {rerun_ms, cut_ms}; see `struct past`. The leader reads a row
-- for each record of a job, so this is null for all records but the first.
CREATE FUNCTION job_past(the_job bigint, the_record text) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF EXISTS (SELECT FROM job_record
                WHERE job_id = the_job AND run_digest < the_record COLLATE "C") THEN
        RETURN NULL;
    END IF;
    RETURN (
        WITH latest AS MATERIALIZED (
            SELECT DISTINCT (
                   SELECT max(a.id) FROM rerun p JOIN attempt a ON a.id = p.attempt_id
                    WHERE p.run_digest = r.run_digest AND p.status = 'passed' AND a.outcome = 'result'
                      AND (SELECT package_id FROM job WHERE id = a.job_id) = j.package_id) AS id
              FROM job j JOIN job_record r ON r.job_id = j.id
             WHERE j.id = the_job
        ), took AS (
            SELECT a.job_id = the_job AS own,
                   1000 * extract(epoch FROM
                       least(a.ended_at, a.deadline_at) - coalesce(a.started_at, a.leased_at) +
                       (SELECT coalesce(max(at) - min(at), '0') FROM progress
                         WHERE attempt_id = a.id AND sequence <= 2 AND phase IN ('fetched', 'built'))) AS ms
              FROM attempt a
             WHERE a.id = ANY (ARRAY(
                   TABLE latest UNION ALL
                   SELECT id FROM attempt WHERE job_id = the_job AND started_at IS NOT NULL
                                            AND outcome IN ('released', 'lost')))
        )
        SELECT json_build_object(
                   'rerun_ms', CASE WHEN NOT EXISTS (SELECT FROM latest WHERE id IS NULL)
                                    THEN ceil(sum(ms) FILTER (WHERE NOT own))::bigint END,
                   'cut_ms', ceil(max(ms) FILTER (WHERE own))::bigint)
          FROM took);
END $$;
