-- A record's standing under the second rules. tests/system/evidence/test_rules.py holds these
-- copies against the C that the comments name.

-- doubts_mark()
CREATE VIEW rerun_evidence AS
SELECT f.*, r.problem_key, r.band, r.other_software, r.refused,
       coalesce((SELECT trust = 'unproven' FROM device WHERE hash = f.device_hash), true) AS unproven,
       coalesce((SELECT min(id) FROM open_doubt WHERE key = f.device_hash),
                (SELECT min(id) FROM open_doubt WHERE worker_id = f.worker_id AND f.verdict = 'failed'))
           AS own_doubt_id,
       (SELECT min(id) FROM open_doubt
         WHERE key = r.problem_key AND coalesce(package_id = f.package_id, true)) AS problem_doubt_id
  FROM rerun_fact f
  LEFT JOIN rerun r ON r.id = f.id;

-- is_outweighed(), for a match or a refutation among the verdicts of its device.
CREATE FUNCTION is_outweighed(own text, verdicts text[]) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE SET search_path = reprise_data, pg_temp
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN RETURN (
    SELECT count(*) > 4 AND sum(CASE verdict_weight(verdict) WHEN verdict_weight(own) THEN 1
                                     WHEN 'nothing' THEN 0 ELSE -1 END) <= count(*) / 8
      FROM unnest(verdicts) verdict WHERE verdict IN ('match', 'slower', 'faster', 'inconclusive'));
END $$;

-- A function is planned only if it is called, and few records have so many reruns.
CREATE FUNCTION device_verdicts(digest text, device text, software boolean, refusal boolean)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = reprise_data, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN RETURN ARRAY(
    SELECT verdict
      FROM (SELECT verdict, valid, device_hash, other_software, refused, own_doubt_id, problem_doubt_id
              FROM rerun_evidence WHERE run_digest = digest COLLATE "C" OFFSET 0) r
     WHERE valid AND own_doubt_id IS NULL AND problem_doubt_id IS NULL AND device_hash = device
       AND other_software = software AND refused = refusal);
END $$;

CREATE VIEW rerun_alone AS
SELECT *, coalesce(own_doubt_id, problem_doubt_id) AS doubt_id,
       CASE WHEN coalesce(own_doubt_id, problem_doubt_id) IS NOT NULL THEN 'doubted'
            WHEN other_software AND verdict_weight(verdict) = 'refuting' THEN 'other_software'
            WHEN CASE WHEN verdict_weight(verdict) IN ('confirming', 'refuting') AND EXISTS (
                           SELECT FROM rerun WHERE run_digest = e.run_digest OFFSET 4)
                      THEN is_outweighed(verdict, device_verdicts(run_digest, device_hash,
                                                                  other_software, refused))
                 END THEN 'outweighed'
            WHEN refused AND verdict_weight(verdict) IN ('refuting', 'veto') THEN 'sandbox_refusal'
       END AS aside_alone
  FROM rerun_evidence e;

-- level_set_aside() and level_weight()
CREATE VIEW rerun_vote AS
SELECT *, valid AND verdict_weight(verdict) <> 'nothing' AND set_aside IS NULL AS counted
  FROM (SELECT r.*,
               CASE WHEN NOT valid THEN NULL
                    WHEN aside_alone IS NOT NULL THEN aside_alone
                    WHEN NOT unproven OR verdict_weight(verdict) = 'nothing' THEN NULL
                    WHEN (SELECT (bool_or(alike AND apart) OR bool_and(NOT apart) AND bool_or(alike))
                                 IS NOT TRUE
                            FROM (SELECT verdict = r.verdict AS alike, valid, verdict, device_hash,
                                         aside_alone, NOT share_host(host_hash, boot_hash, r.host_hash,
                                                                     r.boot_hash) AS apart
                                    FROM rerun_alone WHERE run_digest = r.run_digest OFFSET 0) o
                           WHERE o.valid AND verdict_weight(o.verdict) <> 'nothing'
                             AND o.aside_alone IS NULL AND o.device_hash <> r.device_hash)
                    THEN 'unproven' END AS set_aside
          FROM rerun_alone r) marked;

-- count_votes(), for the reruns that count, as columns: replicated, verified, disputed or null.
CREATE FUNCTION level_of(verdicts text[], workers bigint[], hosts text[], boots text[],
                         devices text[]) RETURNS text
    LANGUAGE plpgsql IMMUTABLE SET search_path = reprise_data, pg_temp
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN RETURN (
    WITH r AS (
        SELECT verdict_weight(verdict) AS weight, worker, host, boot, device
          FROM unnest(verdicts, workers, hosts, boots, devices) AS r (verdict, worker, host, boot, device)
    ), votes AS (
        SELECT device, vetoes, refuting > 0 AS refutes,
               vetoes = 0 AND refuting < 2 AND confirming > refuting AS confirms
          FROM (SELECT device, count(*) FILTER (WHERE weight = 'confirming') AS confirming,
                       count(*) FILTER (WHERE weight = 'refuting') AS refuting,
                       count(*) FILTER (WHERE weight = 'veto') AS vetoes
                  FROM r GROUP BY 1) own
    ), confirmers AS (
        SELECT r.* FROM r JOIN votes USING (device) WHERE confirms AND weight = 'confirming'
    )
    SELECT CASE WHEN vetoes > 0 OR refuting > 1 OR refuting > confirming THEN 'disputed'
                WHEN confirming = refuting THEN NULL
                WHEN EXISTS (SELECT FROM confirmers a, confirmers b
                              WHERE a.worker <> b.worker AND a.device <> b.device
                                AND NOT share_host(a.host, a.boot, b.host, b.boot)) THEN 'replicated'
                ELSE 'verified' END
      FROM (SELECT count(*) FILTER (WHERE confirms) AS confirming,
                   count(*) FILTER (WHERE refutes AND NOT confirms) AS refuting, sum(vetoes) AS vetoes
              FROM votes) counts);
END $$;

-- It and level_of() are in PL/pgSQL, which keeps its plans. An SQL function that another one calls is planned
-- anew for each record.
CREATE FUNCTION level_now(digest text) RETURNS text LANGUAGE plpgsql
    STABLE SET search_path = reprise_data, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN RETURN (
    SELECT level_of(array_agg(verdict), array_agg(worker_id), array_agg(host_hash),
                    array_agg(boot_hash), array_agg(device_hash))
      FROM (SELECT verdict, worker_id, host_hash, boot_hash, device_hash, counted FROM rerun_vote
             WHERE run_digest = digest COLLATE "C" OFFSET 0) reruns
     WHERE counted);
END $$;

-- As much of a stored level as the reruns still uphold. Raising is for the leader.
CREATE OR REPLACE FUNCTION level_upheld(digest text, stored text) RETURNS text LANGUAGE sql
    STABLE STRICT SECURITY DEFINER SET search_path = reprise_data, pg_temp SET jit = off AS $$
    SELECT CASE level_now(digest) WHEN 'replicated' THEN stored WHEN 'verified' THEN 'verified' END
$$;

CREATE OR REPLACE FUNCTION is_contested(digest text) RETURNS boolean LANGUAGE sql
    STABLE STRICT SECURITY DEFINER SET search_path = reprise_data, pg_temp SET jit = off AS $$
    SELECT level_now(digest) IS NOT DISTINCT FROM 'disputed'
$$;

-- A record's reruns, as history_decode() takes them. A function is planned only if it is called,
-- and most records that a turn reads have no rerun.
CREATE FUNCTION history_of(digest text) RETURNS json LANGUAGE plpgsql
    STABLE SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT json_agg(json_build_object(
                   'id', r.id, 'attempt', r.attempt_id, 'verdict', r.verdict, 'status', r.status,
                   'valid', r.valid, 'campaign', r.campaign_id, 'worker', r.worker_id,
                   'host', r.host_hash, 'boot', r.boot_hash, 'device', r.device_hash,
                   'problem', r.problem_key, 'package', r.package_id, 'ns', r.measured_ns,
                   'band', r.band, 'other_software', r.other_software, 'unproven', r.unproven,
                   'doubted', r.own_doubt_id IS NOT NULL,
                   'problem_doubted', r.problem_doubt_id IS NOT NULL,
                   'retried', CASE WHEN r.verdict = 'failed' THEN r.id <= (
                       SELECT c.retried_after FROM campaign_record c
                        WHERE (c.campaign_id, c.run_digest) = (r.campaign_id, r.run_digest)) END)
                   ORDER BY r.id)
          FROM rerun_evidence r WHERE r.run_digest = digest COLLATE "C");
END $$;

CREATE OR REPLACE VIEW record_state AS
SELECT f.run_digest, f.claimed_ns, f.level = 'reproducible' AS reproducible,
       EXISTS (SELECT FROM withdrawal) AND EXISTS (
           SELECT FROM record_alias a JOIN withdrawal w ON w.kernelindex_id = a.alias
            WHERE a.run_digest = f.run_digest AND a.is_id OFFSET 0) AS withdrawn,
       coalesce(s.level, f.level) AS level,
       coalesce(s.disputed, false) AS disputed,
       (SELECT history_of(f.run_digest) FROM rerun WHERE run_digest = f.run_digest LIMIT 1) AS history
  FROM (SELECT run_digest, claimed_ns,
               catalog_level(has_raw_evidence, (SELECT has_source FROM implementation
                                                 WHERE digest = implementation_digest)) AS level
          FROM record) f
  LEFT JOIN standing s ON s.run_digest = f.run_digest;
