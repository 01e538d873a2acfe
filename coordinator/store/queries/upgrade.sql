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

-- name: upgrade_lanes_add
-- For each lane in $1, one like it with the profile in $2.
INSERT INTO lane (campaign_id, profile_digest, need, unlike)
SELECT l.campaign_id, n.profile, l.need, l.unlike
  FROM (SELECT DISTINCT * FROM unnest($1::bigint[], $2::text[]) AS n (lane, profile)) n
  JOIN lane l ON l.id = n.lane
 ORDER BY l.id, n.profile
    ON CONFLICT DO NOTHING;

-- name: upgrade_changes_add
-- The columns are a lane, the profile that replaces its own, a record, and 1 if its own was wrong.
INSERT INTO profile_change
SELECT l.id, n.record, successor.id, n.wrong = 1
  FROM unnest($1::bigint[], $2::text[], $3::text[], $4::bigint[]) AS n (lane, profile, record, wrong)
  JOIN lane l ON l.id = n.lane
  JOIN lane successor
    ON (successor.campaign_id, successor.profile_digest, successor.need, successor.unlike) =
       (l.campaign_id, n.profile, l.need, l.unlike)
    ON CONFLICT (lane_id, run_digest) DO UPDATE
   SET new_lane_id = excluded.new_lane_id, wrong = excluded.wrong;

-- name: upgrade_records_move
-- Gives each open record whose profile has changed a new job. An attempt that holds its old job can
-- still deliver, and the new job waits for that.
WITH moved AS (
    SELECT c.campaign_id, c.run_digest, c.job_id, p.new_lane_id
      FROM campaign_record c
      JOIN job j ON j.id = c.job_id
      JOIN profile_change p ON (p.lane_id, p.run_digest) = (j.lane_id, c.run_digest)
     WHERE c.outcome IS NULL
), successor AS MATERIALIZED (
    SELECT job_id, new_lane_id, nextval('job_id_seq') AS id
      FROM (SELECT DISTINCT job_id, new_lane_id FROM moved ORDER BY job_id, new_lane_id) old
), jobs AS (
    INSERT INTO job (id, lane_id, package_id, avoid_device, follows_job_id)
    SELECT s.id, s.new_lane_id, j.package_id, j.avoid_device, j.id
      FROM successor s JOIN job j ON j.id = s.job_id
), job_records AS (
    INSERT INTO job_record
    SELECT s.id, r.run_digest, r.binding, r.cases
      FROM moved JOIN successor s USING (job_id, new_lane_id) JOIN job_record r USING (job_id, run_digest)
)
UPDATE campaign_record c SET job_id = s.id
  FROM moved JOIN successor s USING (job_id, new_lane_id)
 WHERE (c.campaign_id, c.run_digest) = (moved.campaign_id, moved.run_digest);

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
