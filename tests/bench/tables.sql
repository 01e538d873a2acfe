-- All that the benchmark knows of Reprise's tables; tables.py runs it.
--
-- Set-up copies rows that the real programs wrote, and states only the columns that differ. It runs
-- with triggers off, those of foreign keys included. The statements under a name that ends in
-- _rows run side by side, each in a transaction of its own.

-- name: prepare
CREATE SCHEMA IF NOT EXISTS bench;

CREATE OR REPLACE FUNCTION bench.digest(content text) RETURNS text LANGUAGE sql STABLE
    RETURN 'sha256:' || encode(sha256(convert_to(content, 'UTF8')), 'hex');

-- Copies the table's row that meets `seed`, as s, once for each row of `source`, as n.
-- `changes` alternates columns and expressions.
CREATE OR REPLACE PROCEDURE bench.copy(name regclass, seed text, source regclass,
                                       VARIADIC changes text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (
        SELECT format('WITH s AS MATERIALIZED (SELECT * FROM %s WHERE %s LIMIT 1) '
                      'INSERT INTO %1$s (%3$s) OVERRIDING SYSTEM VALUE SELECT %s FROM s, %s n',
                      name, seed, string_agg(quote_ident(attname), ', '),
                      string_agg(coalesce(change, 's.' || quote_ident(attname)), ', '), source)
          FROM pg_attribute, LATERAL (SELECT jsonb_object(changes) ->> attname AS change) c
         WHERE attrelid = name AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
           AND (attidentity = '' OR change IS NOT NULL));
END $$;

-- name: kernels
-- Kernel 0 and record 0 are imported. The others' texts are theirs with another number, and so
-- every digest is a true one.
CREATE UNLOGGED TABLE bench.kernel AS
SELECT number, entry, bench.digest(part) AS solution, convert_to(part, 'UTF8') AS part,
       bench.digest(replace(%(implementation)s, entry_digest, entry)) AS implementation
  FROM package JOIN blob ON digest = solution_digest, generate_series(0, %(count)s - 1) number,
       LATERAL (SELECT 'kernel ' || lpad(number::text, 7, '0') AS mark OFFSET 0) m,
       LATERAL (SELECT bench.digest(replace(%(source)s, 'kernel 0000000', mark)) AS entry,
                       replace(convert_from(content, 'UTF8'), 'kernel 0000000', mark) AS part
                OFFSET 0) t;
CREATE VIEW bench.new_kernel AS SELECT * FROM bench.kernel WHERE number > 0;
CREATE VIEW bench.seed AS
SELECT r.run_digest, r.implementation_digest, k.solution
  FROM bench.kernel k, record_alias a JOIN record r USING (run_digest)
 WHERE k.number = 0 AND a.alias = 'record-0';
SELECT setval('package_id_seq', %(count)s);

-- name: kernel_rows
CALL bench.copy('manifest', 'digest = (SELECT implementation_digest FROM bench.seed)',
    'bench.new_kernel', 'digest', 'n.implementation',
    'spec', $$jsonb_set(s.spec, '{source,contentDigest}', to_jsonb(n.entry))$$);
CALL bench.copy('implementation', 'digest = (SELECT implementation_digest FROM bench.seed)',
    'bench.new_kernel', 'digest', 'n.implementation', 'source_digest', 'n.entry');
CALL bench.copy('blob', 'digest = (SELECT solution FROM bench.seed)', 'bench.new_kernel',
    'digest', 'n.solution', 'content', 'n.part');
CALL bench.copy('package', 'id = 1', 'bench.new_kernel',
    'id', 'n.number + 1', 'solution_digest', 'n.solution', 'entry_digest', 'n.entry');

-- name: records
-- Up to the count. Each has a kernel of its own as long as there are enough, and its own second.
DROP TABLE IF EXISTS bench.record;
CREATE UNLOGGED TABLE bench.record AS
SELECT *, (SELECT coalesce(max(id), 0) FROM job) + row_number() OVER (ORDER BY digest COLLATE "C") AS job
  FROM (SELECT 'record-' || n AS name, k.number + 1 AS package, k.implementation, observed,
               bench.digest(replace(replace(%(run)s, (SELECT implementation_digest FROM bench.seed),
                                            k.implementation), '2026-08-01T12:00:00Z', observed)) AS digest
          FROM generate_series((SELECT count(*) FROM record), %(count)s - 1) n
          JOIN bench.kernel k ON k.number = mod(n, (SELECT count(*) FROM bench.kernel)),
               to_char(timestamp '2026-08-01 12:00' + n * interval '1 s',
                       'YYYY-MM-DD"T"HH24:MI:SS"Z"') observed) r;

-- name: record_rows
CALL bench.copy('manifest', 'digest = (SELECT run_digest FROM bench.seed)', 'bench.record',
    'digest', 'n.digest', 'metadata', $$s.metadata || jsonb_build_object('name', n.name)$$,
    'spec', $$s.spec || jsonb_build_object('implementationDigest', n.implementation,
                                           'observedAt', n.observed)$$);
CALL bench.copy('record', 'run_digest = (SELECT run_digest FROM bench.seed)', 'bench.record',
    'run_digest', 'n.digest', 'implementation_digest', 'n.implementation',
    'observed_at', 'n.observed::timestamptz', 'run_name', 'n.name');
CALL bench.copy('record_alias', $$alias = 'record-0'$$, 'bench.record',
    'alias', 'n.name', 'run_digest', 'n.digest');

-- name: job_rows
-- A job for each of the records that were added last, in the campaign that is there.
CALL bench.copy('job', 'id = 1', 'bench.record', 'id', 'n.job', 'package_id', 'n.package');
CALL bench.copy('job_record', 'job_id = 1', 'bench.record',
    'job_id', 'n.job', 'run_digest', 'n.digest');
CALL bench.copy('campaign_record', 'job_id = 1', 'bench.record',
    'job_id', 'n.job', 'run_digest', 'n.digest');
SELECT setval('job_id_seq', max(job)) FROM bench.record;

-- name: finished
-- The queued jobs in the first share of the queue, as if they had ended like the first one, and
-- within the dashboards' six hours.
DROP TABLE IF EXISTS bench.finished;
CREATE UNLOGGED TABLE bench.finished AS
SELECT j.id AS job, r.run_digest AS digest, j.id + (SELECT max(id) FROM attempt) AS id,
       1 + mod(j.id, (SELECT count(*) FROM worker)) AS worker, mod(j.id / 64, 8) AS slot,
       now() - interval '5 hours' * (1 - j.id::float8 / (SELECT max(id) FROM job)) AS at
  FROM job j JOIN job_record r ON r.job_id = j.id
 WHERE j.state = 'queued' AND j.follows_job_id IS NULL AND j.id <= (SELECT max(id) * %(share)s FROM job)
 ORDER BY j.id;

-- name: finished_rows
CALL bench.copy('rerun', 'true', 'bench.finished', 'id', 'n.id', 'attempt_id', 'n.id',
    'run_digest', 'n.digest', 'envelope', $$''::bytea$$, 'stored_at', 'n.at');
CALL bench.copy('attempt', $$outcome = 'result'$$, 'bench.finished', 'id', 'n.id',
    'job_id', 'n.job', 'worker_id', 'n.worker', 'slot_index', 'n.slot',
    'run_digests', 'jsonb_build_array(n.digest)', 'leased_at', $$n.at - interval '11 s'$$,
    'started_at', $$n.at - interval '10 s'$$, 'ended_at', 'n.at');
CALL bench.copy('standing', 'true', 'bench.finished', 'run_digest', 'n.digest');
CALL bench.copy('evidence_event', 'true', 'bench.finished',
    'run_digest', 'n.digest', 'rerun_id', 'n.id', 'at', 'n.at');
UPDATE job SET state = 'done' WHERE state = 'queued' AND id <= (SELECT max(job) FROM bench.finished);
UPDATE campaign_record SET outcome = 'target'
 WHERE outcome IS NULL AND job_id <= (SELECT max(job) FROM bench.finished);

-- name: tally
-- What triggers do after every 1,024 events and reruns.
SELECT tally_advance(), phase_tally_advance();

-- name: workers
-- As `reprise workers approve`, which takes too long for a thousand. Their devices are proven, as
-- those of a fleet that has been at work are, but for the last few workers that are new.
SET session_replication_role = origin;
INSERT INTO worker (name, link_key, signing_key, hardware, approved_by)
SELECT *, 'bench'
  FROM jsonb_to_recordset(%(identities)s) AS n (name text, link_key text, signing_key text, hardware jsonb)
 WHERE name NOT IN (SELECT name FROM worker);
INSERT INTO device (hash, name, trust)
SELECT 'sha256:' || encode(sha256(convert_to(salt || ':' || name || '/' || slot, 'UTF8')), 'hex'),
       hardware ->> 0, 'earlier'
  FROM fleet, (SELECT * FROM worker ORDER BY id DESC OFFSET %(new)s) worker,
       generate_series(0, %(slots)s - 1) slot
    ON CONFLICT DO NOTHING;

-- name: envelopes
-- Those of the attempts that are listed.
SELECT attempt_id, signing_key, envelope FROM rerun WHERE attempt_id = ANY (%(attempts)s);
