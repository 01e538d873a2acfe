-- A record's standing, with the boots of its reruns' hosts.

-- level_derive(), for the valid reruns as columns. Null below verified.
CREATE FUNCTION level_of(verdicts text[], workers bigint[], hosts text[], boots text[],
                         devices text[]) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = reprise_data, pg_temp AS $$
    WITH r AS (SELECT verdict_weight(verdict) AS weight, worker, host, boot, device
                 FROM unnest(verdicts, workers, hosts, boots, devices)
                      AS r (verdict, worker, host, boot, device))
    SELECT CASE WHEN vetoes > 0 OR refuting > 1 OR confirming <= refuting THEN NULL
                WHEN EXISTS (SELECT FROM r a, r b
                              WHERE a.weight = 'confirming' AND b.weight = 'confirming'
                                AND a.worker <> b.worker AND a.device <> b.device
                                AND NOT share_host(a.host, a.boot, b.host, b.boot)) THEN 'replicated'
                ELSE 'verified' END
      FROM (SELECT count(*) FILTER (WHERE weight = 'confirming') AS confirming,
                   count(*) FILTER (WHERE weight = 'refuting') AS refuting,
                   count(*) FILTER (WHERE weight = 'veto') AS vetoes
              FROM r) counts
$$;

-- As much of a stored level as the valid reruns still uphold. Raising is for the leader.
CREATE OR REPLACE FUNCTION level_upheld(digest text, stored text) RETURNS text LANGUAGE sql
    STABLE STRICT SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
    SELECT CASE level_of(array_agg(verdict), array_agg(worker_id), array_agg(host_hash),
                         array_agg(boot_hash), array_agg(device_hash))
           WHEN 'replicated' THEN stored WHEN 'verified' THEN 'verified' END
      FROM rerun_fact WHERE run_digest = digest COLLATE "C" AND valid
$$;

CREATE OR REPLACE VIEW record_state AS
SELECT f.run_digest, f.claimed_ns, f.level = 'reproducible' AS reproducible,
       EXISTS (SELECT FROM withdrawal) AND EXISTS (
           SELECT FROM record_alias a JOIN withdrawal w ON w.kernelindex_id = a.alias
            WHERE a.run_digest = f.run_digest AND a.is_id OFFSET 0) AS withdrawn,
       coalesce(s.level, f.level) AS level,
       coalesce(s.disputed, false) AS disputed,
       (SELECT json_agg(json_build_object(
                   'verdict', r.verdict, 'valid', r.valid, 'campaign', r.campaign_id,
                   'worker', r.worker_id, 'host', r.host_hash, 'boot', r.boot_hash,
                   'device', r.device_hash,
                   'retried', CASE WHEN r.verdict = 'failed' THEN r.id <= (
                       SELECT c.retried_after FROM campaign_record c
                        WHERE (c.campaign_id, c.run_digest) = (r.campaign_id, r.run_digest)) END)
                   ORDER BY r.id)
          FROM rerun_fact r WHERE r.run_digest = f.run_digest) AS history
  FROM (SELECT run_digest, claimed_ns,
               catalog_level(has_raw_evidence, (SELECT has_source FROM implementation
                                                 WHERE digest = implementation_digest)) AS level
          FROM record) f
  LEFT JOIN standing s ON s.run_digest = f.run_digest;
