-- A record's comparison group, and the rank of its claim there.

-- RFC 8785, for a number that is not negative. jsonb keeps the shortest digits that it was given.
CREATE FUNCTION canonical_number(n numeric) RETURNS text LANGUAGE sql IMMUTABLE
    SET extra_float_digits = 1
    RETURN CASE WHEN n = 0 OR n >= 1e-6 AND n < 1e21 THEN trim_scale(n)::text
                ELSE replace(n::float8::text, 'e-0', 'e-') END;

-- manifest_comparison_key(), from the spec of a run; null until its workload is known. A workload's
-- `correctness` has only texts and numbers, under ASCII keys.
CREATE FUNCTION comparison_key(run jsonb) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    workload jsonb;
    correctness text;
BEGIN
    SELECT spec, (SELECT string_agg(format('"%s":%s', key, CASE jsonb_typeof(value)
                                           WHEN 'number' THEN canonical_number(value::numeric)
                                           ELSE value::text END), ',' ORDER BY key COLLATE "C")
                    FROM jsonb_each(spec -> 'correctness'))
      INTO workload, correctness
      FROM manifest
     WHERE digest = (run ->> 'workloadDigest') COLLATE "C" AND kind IN ('WorkloadCase', 'WorkloadSuite');
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    RETURN 'sha256:' || encode(sha256(convert_to(format(
        '{"correctness":"sha256:%s","environment":%s,"metric":%s,"operation":%s,"protocol":%s,"v":1,"workload":%s}',
        encode(sha256(convert_to('{"correctness":{' || correctness || '}}', 'UTF8')), 'hex'),
        run -> 'environmentDigest',
        to_json(CASE WHEN run #> '{timing,latencyNs}' ?| '{mean, median}'
                     THEN format('latency:%s:ns', run #>> '{timing,primaryStatistic}')
                     WHEN run #> '{measurements,0}' IS NOT NULL
                     THEN concat_ws(':', run #>> '{measurements,0,metric}',
                                    run #>> '{measurements,0,statistic}', run #>> '{measurements,0,unit}')
                     ELSE 'none' END),
        workload -> 'operationSpecDigest', run -> 'protocolDigest', run -> 'workloadDigest'), 'UTF8')), 'hex');
END $$;

ALTER TABLE record ADD group_digest text COLLATE "C", ADD claimed_rank integer;
CREATE INDEX ON record (group_digest);
CREATE INDEX record_unranked ON record (group_digest) WHERE claimed_rank IS NULL;

-- An import ends with this. Ranks are dense, so equal claims share one. As at KernelIndex, only a
-- record that passed and still stands has a rank.
CREATE FUNCTION rank_records() RETURNS void LANGUAGE sql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp SET jit = off AS $$
    UPDATE record r SET group_digest = comparison_key((SELECT spec FROM manifest WHERE digest = r.run_digest))
     WHERE group_digest IS NULL AND (SELECT true FROM manifest WHERE digest = r.workload_digest);

    WITH withdrawn AS MATERIALIZED (
        SELECT a.run_digest FROM withdrawal w JOIN record_alias a ON a.alias = w.kernelindex_id AND a.is_id
    ), claim AS NOT MATERIALIZED (
        SELECT run_digest, group_digest, claimed_ns, claimed_rank,
               status = 'passed' AND claimed_ns IS NOT NULL AND NOT is_rerun AND
                   run_digest NOT IN (TABLE withdrawn) AS stands
          FROM record
    ), ranked AS MATERIALIZED (
        SELECT run_digest, claimed_rank AS old,
               CASE WHEN stands THEN
                    dense_rank() OVER (PARTITION BY group_digest, stands ORDER BY claimed_ns) END AS new
          FROM claim
         WHERE group_digest = ANY (ARRAY(
               SELECT group_digest FROM claim WHERE claimed_rank IS NULL AND stands
                UNION
               SELECT group_digest FROM withdrawn JOIN record USING (run_digest)
                WHERE claimed_rank IS NOT NULL))
    )
    UPDATE record r SET claimed_rank = new FROM ranked
     WHERE r.run_digest = ranked.run_digest AND old IS DISTINCT FROM new;
$$;
SELECT rank_records();

CREATE OR REPLACE VIEW reprise.records AS
SELECT f.run_digest, name, title, f.source, hardware, coalesce(benchmark, operation_name) AS operation,
       f.status, f.observed_at, f.claimed_ns, level AS evidence_level, disputed,
       level IN ('verified', 'replicated') AS reproduced_by_kernelindex,
       independent AS independent_replication_count, r.group_digest AS group_key, r.claimed_rank
  FROM record_fact f
  LEFT JOIN record r ON r.run_digest = f.run_digest;
COMMENT ON COLUMN reprise.records.group_key IS
    'Its comparison group, KernelIndex''s comparisonKey; null until its workload is known.';
COMMENT ON COLUMN reprise.records.claimed_rank IS
    '1 for the best claim of its group; null unless it passed and still stands.';
