-- name: sync_campaign_get
SELECT id, target, s.campaign_id IS NOT NULL AS is_synced, state = 'cancelled' AS cancelled,
       budget_ms IS NOT NULL AS has_budget
  FROM campaign c LEFT JOIN synced_campaign s ON s.campaign_id = c.id
 WHERE name = $1;

-- name: sync_campaign_add
-- Unless there is one of this name.
WITH added AS (
    INSERT INTO campaign (name, target, priority, budget_ms, created_by)
    SELECT $1, coalesce($2, 'verified'), coalesce($3::bigint, 0), nullif($4::bigint, 0), $5
     WHERE NOT EXISTS (SELECT FROM campaign WHERE name = $1)
    RETURNING id, budget_ms
)
INSERT INTO synced_campaign (campaign_id, weekly_ms) SELECT * FROM added;

-- name: sync_budget_renew
-- A null priority, $2, or weekly budget, $3, stays as it is. The campaign's total moves only in a new
-- week or with a new weekly budget, so what `reprise adjust` has set lasts until then. What a restore has
-- brought back from this week was paid from this week's budget.
WITH recovered AS (
    SELECT coalesce(sum(charged_ms(outcome, leased_at, started_at, ended_at, deadline_at)), 0)::bigint
      FROM attempt a
     WHERE signed_id IS NOT NULL AND deadline_at >= this_week()::timestamp AT TIME ZONE 'UTC'
       AND (SELECT campaign_id FROM lane WHERE id = (SELECT lane_id FROM job WHERE id = a.job_id)) = $1
), renewed AS (
    UPDATE synced_campaign s
       SET weekly_ms = nullif(coalesce($3::bigint, weekly_ms), 0), week = this_week(),
           spent_before_ms = CASE WHEN week = this_week() THEN spent_before_ms
                                  ELSE (SELECT spent_ms FROM campaign WHERE id = $1) - (TABLE recovered) END
     WHERE campaign_id = $1
       AND (week <> this_week() OR coalesce(weekly_ms, 0) <> $3)
    RETURNING spent_before_ms + weekly_ms AS total_ms
)
UPDATE campaign
   SET priority = coalesce($2::bigint, priority),
       budget_ms = CASE WHEN $3 = 0 THEN NULL ELSE coalesce((TABLE renewed), budget_ms) END
 WHERE id = $1;

-- name: sync_courses
-- A `struct record_course` for each record in the list $2, in its order.
SELECT own.job_id IS NOT NULL AND own.outcome IS NULL AS pending, own.outcome, j.id AS job,
       j.package_id AS package, l.profile_digest AS profile,
       CASE WHEN own.outcome IS NULL THEN l.need END AS need,
       j.state = 'queued' AND (j.faults = 0 AND l.unlike = '{}' OR l.unlike ? 'environment') AS waits,
       l.unlike ->> 'environment' AS only_in,
       EXISTS (SELECT FROM campaign_record r JOIN campaign c ON c.id = r.campaign_id
                WHERE r.run_digest = n.digest AND r.outcome IS NULL AND c.id <> $1 AND may_spend(c)
               OFFSET 0) AS elsewhere,
       (SELECT json_agg(json_build_object(
                   'package', g.package_id, 'slots', a.slots, 'last', g.id > coalesce(last_job, 0),
                   'profile', (SELECT profile_digest FROM lane WHERE id = g.lane_id)))
          FROM abandonment a JOIN job g ON g.id = a.job_id
         WHERE a.run_digest = n.digest) AS abandonments,
       CASE WHEN made.conditions IS NOT NULL THEN history_of(n.digest) END AS history, made.conditions
  FROM (SELECT digest COLLATE "C", place
          FROM unnest($2::text[]) WITH ORDINALITY AS n (digest, place)) n
  LEFT JOIN campaign_record own ON (own.campaign_id, own.run_digest) = ($1, n.digest)
  LEFT JOIN job j ON j.id = own.job_id
  LEFT JOIN lane l ON l.id = j.lane_id
 CROSS JOIN LATERAL (
       SELECT max(job_id) AS last_job,
              json_agg(json_build_object(
                  'profile', (SELECT profile_digest FROM lane
                               WHERE id = (SELECT lane_id FROM job WHERE id = job_id)),
                  'environment', environment_digest, 'python', python) ORDER BY id) AS conditions
         FROM (SELECT id, job_id, environment_digest, python FROM rerun_fact
                WHERE run_digest = n.digest OFFSET 0) r) made
 ORDER BY n.place;

-- name: sync_lane_add
-- $5 is its route.
WITH known AS (
    INSERT INTO profile VALUES ($2, $3) ON CONFLICT DO NOTHING
), added AS (
    INSERT INTO lane (campaign_id, profile_digest, need, unlike) VALUES ($1, $2, $4, $5)
        ON CONFLICT DO NOTHING
    RETURNING id
)
TABLE added
 UNION ALL
SELECT id FROM lane WHERE campaign_id = $1 AND profile_digest = $2 AND need = $4 AND unlike = $5;

-- name: sync_records_add
-- Those that get no job. The outcome of one that has had a job is the leader's, unless that job
-- is among $3, which are left, and still queued.
INSERT INTO campaign_record AS c (campaign_id, run_digest, level_before, outcome, blocked_by)
SELECT $1, * FROM jsonb_to_recordset($2) AS n (record text, level text, outcome text, blocked jsonb)
 WHERE NOT EXISTS (SELECT FROM campaign_record
                    WHERE (campaign_id, run_digest) = ($1, record COLLATE "C")
                      AND (job_id IS NOT NULL AND NOT (job_id = ANY ($3) AND outcome IS NULL AND
                               (SELECT state = 'queued' FROM job WHERE id = job_id)) OR
                           (outcome, blocked_by) IS NOT DISTINCT FROM (n.outcome, blocked)))
    ON CONFLICT (campaign_id, run_digest)
    DO UPDATE SET outcome = excluded.outcome, blocked_by = excluded.blocked_by;

-- name: sync_reruns_outdate
-- The reruns $1 are outdated, and the reruns $2 are not.
WITH current AS (DELETE FROM outdated_rerun WHERE rerun_id = ANY ($2::bigint[]))
INSERT INTO outdated_rerun SELECT unnest($1::bigint[]) ON CONFLICT DO NOTHING;

-- name: sync_work_add
-- For each job, $2 has its lane and $3 its package. Each record in $4 has its job's place, from 1.
-- The leader skips a job that its records have left.
WITH given AS MATERIALIZED (
    SELECT *, row_number() OVER () - 1 AS place
      FROM jsonb_to_recordset($4) AS n (record text, level text, job bigint, binding text, cases jsonb)
), new AS MATERIALIZED (
    SELECT add_jobs($2, $3, NULL, NULL, array_agg(job), array_agg(record), array_agg(binding),
                    array_agg(place), jsonb_agg(cases ORDER BY place)) AS jobs
      FROM given
)
INSERT INTO campaign_record AS c (campaign_id, run_digest, level_before, job_id)
SELECT $1, record, level, (SELECT jobs FROM new)[job] FROM given
    ON CONFLICT (campaign_id, run_digest)
    DO UPDATE SET job_id = excluded.job_id, outcome = NULL, blocked_by = NULL;

-- name: sync_jobs_skip
SELECT skip_left_jobs($1);

-- name: sync_finish
WITH assumed AS (
    INSERT INTO campaign_assumption VALUES ($1, $2)
        ON CONFLICT (campaign_id) DO UPDATE SET sums = excluded.sums
)
SELECT tally_recount($1);

-- name: sync_withdrawn
SELECT count(DISTINCT run_digest) AS records
  FROM withdrawal w JOIN record_alias a ON a.alias = w.kernelindex_id AND a.is_id;

-- name: sync_new_disputes
SELECT f.run_digest, f.name, f.claimed_rank, f.claimed_ns, gravest.*
  FROM campaign c
  JOIN campaign_record r ON r.campaign_id = c.id
  JOIN standing_fact s ON s.run_digest = r.run_digest AND s.disputed
 CROSS JOIN LATERAL (SELECT * FROM reprise.records WHERE run_digest = r.run_digest OFFSET 0) f
  LEFT JOIN LATERAL (
       SELECT verdict, measured_ns
         FROM (SELECT id, verdict, measured_ns, counted FROM rerun_vote
                WHERE run_digest = r.run_digest OFFSET 0) v
        WHERE counted
        ORDER BY verdict = 'match', verdict <> 'incorrect', id DESC LIMIT 1) gravest ON true
 WHERE c.name = $1
   AND NOT EXISTS (SELECT FROM told_news WHERE (campaign_id, subject) = (c.id, r.run_digest))
 ORDER BY f.claimed_rank, f.run_digest;

-- name: sync_new_reversals
SELECT g.group_key AS "group", g.operation, g.hardware, g.campaign
  FROM reprise.groups g, campaign c
 WHERE c.name = $1 AND g.measured_order = 'reversed'
   AND g.group_key IN (SELECT group_key FROM campaign_record JOIN reprise.records USING (run_digest)
                        WHERE campaign_id = c.id)
   AND NOT EXISTS (SELECT FROM told_news WHERE (campaign_id, subject) = (c.id, g.group_key))
 ORDER BY g.operation, g.group_key;

-- name: sync_news_told
-- Adds the records and groups $2, and forgets what has ended.
WITH own AS (
    SELECT id FROM campaign WHERE name = $1
), ended AS (
    DELETE FROM told_news
     WHERE campaign_id = (TABLE own)
       AND subject NOT IN (SELECT run_digest FROM standing_fact WHERE disputed)
       AND subject NOT IN (SELECT group_key FROM reprise.groups WHERE measured_order = 'reversed')
)
INSERT INTO told_news SELECT id, unnest($2::text[]) FROM own ON CONFLICT DO NOTHING;

-- name: sources_wanted
-- The places, from 0, of the digests in the list $1 that are not stored. Those that were missed before
-- come last, and take turns.
SELECT n.place - 1 AS place
  FROM unnest($1::text[]) WITH ORDINALITY AS n (digest, place)
  LEFT JOIN missed_source m ON m.digest = n.digest COLLATE "C"
 WHERE NOT EXISTS (SELECT FROM blob WHERE digest = n.digest COLLATE "C")
 ORDER BY m.at NULLS FIRST, n.place;

-- name: source_missed
INSERT INTO missed_source VALUES ($1, now()) ON CONFLICT (digest) DO UPDATE SET at = now();
