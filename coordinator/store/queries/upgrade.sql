-- name: upgrade_records
-- Each record with each lane in which it has had a job, and what chooses its profile.
SELECT w.lane_id, l.profile_digest, r.run_digest, r.protocol_digest, r.latency_ms,
       coalesce(f.benchmark, f.operation_name) AS operation,
       to_char(r.observed_at, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS observed_at
  FROM (SELECT DISTINCT lane_id, run_digest FROM job j JOIN job_record ON job_id = j.id) w
  JOIN lane l ON l.id = w.lane_id
  JOIN record r USING (run_digest)
  JOIN record_fact f USING (run_digest);

-- name: upgrade_protocols
SELECT digest, spec FROM manifest WHERE kind = 'BenchmarkProtocol';

-- name: upgrade_profiles_add
-- $1 maps digests to documents.
INSERT INTO profile SELECT * FROM jsonb_each($1) ON CONFLICT DO NOTHING;

-- name: upgrade_changes_add
-- The columns are a lane, the profile that replaces its own, a record, and 1 if its own was wrong.
WITH given AS (
    SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::bigint[])
                  AS n (lane, profile, record, wrong)
), lanes AS MATERIALIZED (
    SELECT lane, profile, lane_like(lane, profile, (SELECT unlike FROM lane WHERE id = n.lane)) AS new
      FROM (SELECT DISTINCT lane, profile FROM given ORDER BY lane, profile) n
)
INSERT INTO profile_change
SELECT lane, record, new, wrong = 1 FROM given JOIN lanes USING (lane, profile)
    ON CONFLICT (lane_id, run_digest) DO UPDATE
   SET new_lane_id = excluded.new_lane_id, wrong = excluded.wrong;

-- name: upgrade_records_move
-- Gives each open record whose profile has changed a new job. An attempt that holds its old job can
-- still deliver, and the new job waits for that.
SELECT follow_jobs(array_agg(j.id), array_agg(c.run_digest), array_agg(p.new_lane_id),
                   array_agg(j.avoid_device))
  FROM campaign_record c
  JOIN job j ON j.id = c.job_id
  JOIN profile_change p ON (p.lane_id, p.run_digest) = (j.lane_id, c.run_digest)
 WHERE c.outcome IS NULL;

-- name: upgrade_jobs_close
-- Those that the move has emptied.
UPDATE job SET state = 'done'
 WHERE state = 'queued' AND lane_id IN (SELECT lane_id FROM profile_change)
   AND id NOT IN (SELECT job_id FROM campaign_record WHERE outcome IS NULL AND job_id IS NOT NULL);

-- name: upgrade_reviews_add
-- Has the leader derive anew the levels of the records whose reruns have lapsed. $1 is the edition.
WITH lapsed AS (
    SELECT DISTINCT run_digest FROM rerun_fact WHERE lapse = 'wrong_profile'
), act AS (
    INSERT INTO operator_act (act, subject, detail, actor)
    SELECT 'migrate', 'profiles', 'edition ' || $1::bigint, session_user WHERE EXISTS (TABLE lapsed)
    RETURNING id
), reviews AS (
    INSERT INTO review (act_id, run_digest) SELECT act.id, run_digest FROM act, lapsed
)
SELECT count(*) AS records FROM lapsed;

-- name: upgrade_refutations
-- With the software that ran, and what says which versions the record had.
SELECT r.id, e.spec AS slot_environment, r.python, l.need -> 'prefers' AS prefers,
       (SELECT spec FROM manifest WHERE digest = d.environment_digest) AS environment,
       (SELECT spec FROM manifest WHERE digest = d.protocol_digest) AS protocol
  FROM rerun_fact r
  JOIN record d USING (run_digest)
  JOIN rerun_environment e ON e.digest = r.environment_digest
  JOIN job j ON j.id = r.job_id
  JOIN lane l ON l.id = j.lane_id
 WHERE verdict_weight(r.verdict) = 'refuting';

-- name: upgrade_software_mark
SELECT mark_other_software($1);

-- name: upgrade_envelopes
-- The next $2 after the id $1.
SELECT id, signing_key, envelope FROM rerun WHERE id > $1 ORDER BY id LIMIT $2;

-- name: upgrade_sandboxes_mark
SELECT mark_sandboxes($1, $2);

-- name: upgrade_slowed_void
-- Of the disturbed reruns $1, those whose times the first rule of health let count.
WITH slowed AS (
    SELECT r.id FROM rerun r
     WHERE r.id = ANY ($1::bigint[]) AND verdict_weight(r.verdict) IN ('confirming', 'refuting')
       AND NOT EXISTS (SELECT FROM rerun_void WHERE rerun_id = r.id)
), act AS (
    INSERT INTO operator_act (act, subject, reason, actor)
    SELECT 'void', 'slowed reruns', 'a hardware slowdown or the power brake slowed the device',
           session_user
     WHERE EXISTS (TABLE slowed)
    RETURNING id
), voided AS (
    INSERT INTO rerun_void SELECT slowed.id, act.id FROM slowed, act
)
SELECT count(*) AS reruns FROM slowed;

-- name: upgrade_histories
-- The next $2 records that have a rerun, after the digest $1.
SELECT s.*
  FROM (SELECT DISTINCT run_digest FROM rerun WHERE run_digest > $1 ORDER BY 1 LIMIT $2) page,
       LATERAL (SELECT * FROM record_state WHERE run_digest = page.run_digest OFFSET 0) s
 ORDER BY s.run_digest;

-- name: upgrade_act_add
INSERT INTO operator_act (act, subject, detail, actor)
VALUES ('migrate', 'levels', 'rules ' || $1::bigint, session_user)
RETURNING id;

-- name: upgrade_review_add
-- The leader then revises the outcomes of the records $1, which the act $2 has changed.
INSERT INTO review (run_digest, act_id) SELECT unnest($1::text[]), $2;

-- name: upgrade_packages
-- The next $3 after $1 whose traits are not of version $2.
SELECT id, (SELECT content FROM blob WHERE digest = problem_digest) AS problem,
       (SELECT content FROM blob WHERE digest = solution_digest) AS solution
  FROM package
 WHERE id > $1 AND removal_id IS NULL AND (spec ->> 'version')::bigint IS DISTINCT FROM $2
 ORDER BY id LIMIT $3;

-- name: upgrade_traits_set
UPDATE package SET spec = $2 WHERE id = $1;
