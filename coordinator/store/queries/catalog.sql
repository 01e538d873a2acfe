-- name: manifests_add
-- Metadata is outside the digest, so it can differ between copies. The least one is kept.
INSERT INTO manifest AS m
SELECT DISTINCT ON (digest) *
  FROM jsonb_to_recordset($1) AS n (digest text, kind text, spec jsonb, metadata jsonb)
 ORDER BY digest, metadata::text COLLATE "C"
    ON CONFLICT (digest) DO UPDATE SET metadata = excluded.metadata
 WHERE excluded.metadata::text COLLATE "C" < m.metadata::text;

-- name: records_add
WITH given AS (
    SELECT * FROM jsonb_to_recordset($1) AS n (
        run_digest text, source text, status text, claimed_ns float8, observed_at timestamptz,
        has_raw_evidence boolean, implementation text, workload text, protocol text,
        environment text, name text, id text, supersedes_id text, superseded boolean,
        retracted boolean)
), records AS (
    INSERT INTO record AS r
    SELECT DISTINCT ON (run_digest)
           run_digest, source, status, claimed_ns, observed_at, has_raw_evidence, implementation,
           workload, protocol, environment, m.metadata ->> 'name', m.metadata ->> 'title',
           m.spec #>> '{sourceNative,benchmark}',
           (m.spec #>> '{sourceNative,source}' = 'reprise-rerun') IS TRUE,
           native_metric(m.spec, 'latency_ms'), native_metric(m.spec, 'reference_latency_ms'),
           comparison_key(m.spec)
      FROM given
      LEFT JOIN LATERAL (SELECT * FROM manifest WHERE digest = run_digest OFFSET 0) m ON true
     ORDER BY run_digest, source COLLATE "C"
        ON CONFLICT (run_digest) DO UPDATE SET source = excluded.source
     WHERE least(r.source, excluded.source) IS DISTINCT FROM r.source
), aliases AS (
    INSERT INTO record_alias
    SELECT name, run_digest, false FROM given
     UNION SELECT id, run_digest, true FROM given WHERE id IS NOT NULL
        ON CONFLICT DO NOTHING
)
INSERT INTO withdrawal
SELECT id, 'retracted' FROM given WHERE retracted
 UNION SELECT id, 'superseded' FROM given WHERE superseded
 UNION SELECT supersedes_id, 'superseded' FROM given WHERE supersedes_id IS NOT NULL
    ON CONFLICT DO NOTHING;

-- name: records_rank
SELECT rank_records();

-- name: catalog_size
SELECT (SELECT count(*) FROM manifest) AS manifests, (SELECT count(*) FROM record) AS records;

-- name: catalog_analyze
SELECT analyze_catalog();

-- name: manifest_get
SELECT spec FROM manifest WHERE digest = $1 AND kind = $2;

-- name: workload_get
SELECT spec FROM manifest WHERE digest = $1 AND kind IN ('WorkloadCase', 'WorkloadSuite');

-- name: record_resolve
-- $2 is a digest's prefix, or null when $1 cannot be one.
SELECT run_digest, name, title, hardware, claimed_ns, count(*) OVER () AS total
  FROM record_fact
 WHERE run_digest = ANY (ARRAY(
       SELECT run_digest FROM record_alias WHERE alias = $1
        UNION SELECT run_digest FROM record
               WHERE run_digest >= $2 AND run_digest < $2 || 'g'))
 ORDER BY run_digest
 LIMIT 10;

-- name: bulk_setup
-- For this transaction: joins of whole tables stay in memory, and select.c can read the times.
SELECT set_config('work_mem', '128MB', true), set_config('datestyle', 'ISO', true);

-- name: records_select
-- A row for each record and package with its source digest, in no order; select.c has the order of
-- the columns. The first five parameters are lists, and an empty one selects everything. $5 lists source
-- digests. $6 is the worst rank, or 0, and $7 takes only disputed records.
SELECT r.run_digest, p.id, p.added_at, p.problem_digest, p.solution_digest, p.solution_name,
       p.symbol, p.tree_digest, p.build_command,
       CASE WHEN p.tree_digest IS NOT NULL THEN p.commits END, p.edited, NULL, p.spec,
       i.source_digest, i.symbol, i.interface, i.commit, i.tree_digest, i.build_command,
       r.run_name, r.run_title, r.run_benchmark, r.is_rerun, r.source, r.status, r.claimed_ns,
       r.observed_at, r.implementation_digest, r.workload_digest, r.protocol_digest,
       r.environment_digest, evidence.level, s.disputed, w.reason, d.problem_digest, d.commit,
       r.latency_ms, r.reference_ms, r.observed_at <@ p.other_task, r.group_digest, r.claimed_rank
  FROM record r
  LEFT JOIN implementation i ON i.digest = r.implementation_digest
  LEFT JOIN package p ON p.entry_digest = i.source_digest AND p.removal_id IS NULL
  LEFT JOIN standing_fact s ON s.run_digest = r.run_digest
  LEFT JOIN dated_problem d ON d.run_digest = r.run_digest
  LEFT JOIN (SELECT a.run_digest, min(w.reason) AS reason
               FROM withdrawal w JOIN record_alias a ON a.alias = w.kernelindex_id AND a.is_id
              GROUP BY a.run_digest) w ON w.run_digest = r.run_digest
 CROSS JOIN LATERAL (
       SELECT coalesce(s.level, catalog_level(r.has_raw_evidence, i.has_source)) AS level) evidence
 WHERE ($1::text[] = '{}' OR r.run_digest = ANY ($1))
   AND ($2::jsonb = '[]' OR $2 ? r.source)
   AND (NOT r.is_rerun OR $1 <> '{}' OR $2 ? r.source)
   AND ($3::jsonb = '[]' OR r.environment_digest IN (
           SELECT digest FROM manifest, jsonb_array_elements_text($3) h
            WHERE kind = 'ExecutionEnvironment' AND lower(spec #>> '{hardware,product}') IN
                  (lower(h), 'nvidia ' || lower(h), 'amd instinct ' || lower(h))))
   AND ($4::jsonb = '[]' OR $4 ? evidence.level)
   AND ($5::text[] = '{}' OR i.source_digest = ANY ($5))
   AND ($6::bigint = 0 OR r.claimed_rank <= $6)
   AND (NOT $7::boolean OR s.disputed);

-- name: vouches_select
-- The first columns of records_select, for the packages that are vouched for.
SELECT v.run_digest, p.id, v.vouched_at, p.problem_digest, p.solution_digest, p.solution_name,
       p.symbol, p.tree_digest, p.build_command, p.commits, p.edited, p.entry_digest, p.spec
  FROM vouch v JOIN package p ON p.id = v.package_id
 WHERE ($1::text[] = '{}' OR v.run_digest = ANY ($1)) AND p.removal_id IS NULL;

-- name: manifests_outline
-- $1 lists workloads and environments.
SELECT m.digest, operation.digest AS operation_digest,
       operation.metadata ->> 'name' AS operation_name,
       CASE WHEN m.kind = 'ExecutionEnvironment' THEN m.spec #>> '{hardware,product}' END AS hardware
  FROM manifest m
  LEFT JOIN manifest operation
    ON operation.digest = m.spec ->> 'operationSpecDigest' AND operation.kind = 'OperationSpec'
 WHERE m.digest = ANY ($1::text[]);

-- name: products_list
SELECT product, json_agg(device_name ORDER BY device_name) AS devices
  FROM product_device
 GROUP BY product
 ORDER BY product;

-- name: product_add
INSERT INTO product_device VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: blob_add
INSERT INTO blob VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: blob_get
SELECT content FROM blob WHERE digest = $1;

-- name: package_add
-- With $7, a package that is stored already becomes the newest again. $13 is ranges of dates, or null.
WITH old AS (SELECT id FROM package WHERE problem_digest = $1 AND solution_digest = $2
                                      AND removal_id IS NULL)
INSERT INTO package AS p (problem_digest, solution_digest, entry_digest, commits, added_by, edited,
                          symbol, tree_digest, build_command, solution_name, spec, other_task)
VALUES ($1, $2, $3, $4, $5, $6, $8, $9, $10, $11, $12, $13)
    ON CONFLICT (problem_digest, solution_digest) WHERE removal_id IS NULL DO UPDATE
   SET added_by = CASE WHEN $7 THEN excluded.added_by ELSE p.added_by END,
       added_at = CASE WHEN $7 THEN now() ELSE p.added_at END,
       edited = p.edited OR excluded.edited,
       other_task = coalesce(excluded.other_task, p.other_task),
       commits = CASE WHEN p.commits @> excluded.commits THEN p.commits
                      ELSE p.commits || excluded.commits END
RETURNING id, commits, edited, NOT EXISTS (SELECT FROM old) AS new;

-- name: packages_named
-- By number, by the solution's name, or by $2, the start of either digest, unless that is null.
-- Removed ones come last.
SELECT p.id AS package_id, p.solution_name, p.solution_digest, p.problem_digest,
       a.actor AS removed_by, a.reason AS removal_reason
  FROM package p LEFT JOIN operator_act a ON a.id = p.removal_id
 WHERE p.id::text = $1 OR p.solution_name = $1 OR starts_with(p.solution_digest, $2)
    OR starts_with(p.problem_digest, $2)
 ORDER BY p.removal_id IS NOT NULL, p.id;

-- name: package_removal
-- Why the package of the problem $1 and the solution $2 was removed, unless it has been added since.
SELECT 'removed by ' || a.actor || ' on ' || to_char(a.at, 'YYYY-MM-DD') || ': "' || a.reason || '"'
           AS removal
  FROM package p JOIN operator_act a ON a.id = p.removal_id
 WHERE p.problem_digest = $1 AND p.solution_digest = $2 AND p.removal_id IS NOT NULL
   AND NOT EXISTS (SELECT FROM package
                    WHERE problem_digest = $1 AND solution_digest = $2 AND removal_id IS NULL)
 ORDER BY p.id DESC LIMIT 1;

-- name: dated_problem_set
INSERT INTO dated_problem AS d VALUES ($1, $2, $3)
    ON CONFLICT (run_digest) DO UPDATE
   SET problem_digest = excluded.problem_digest, commit = excluded.commit
 WHERE d.problem_digest <> excluded.problem_digest;

-- name: vouch_add
INSERT INTO vouch (run_digest, package_id, statement, vouched_by) VALUES ($1, $2, $3, $4);
