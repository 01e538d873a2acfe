-- name: forecast_jobs
-- What the campaign $1 has left: its leased jobs, and the first $2 queued ones of each lane, which
-- stand for all of the lane's. $3 maps each lane to the number of those, as of a moment ago.
-- A paired group also has the rounds that are left of $4.
WITH lanes AS MATERIALIZED (
    SELECT l.*, ($3::jsonb ->> l.id::text)::float8 AS queued
      FROM campaign c JOIN lane l ON l.campaign_id = c.id
     WHERE c.name = $1
), live AS MATERIALIZED (
    SELECT (SELECT j FROM job j WHERE j.id = a.job_id) AS job, a.started_at
      FROM attempt a
     WHERE a.state <> 'ended'
), jobs AS (
    SELECT l.id AS lane_id, j.id, j.package_id,
           CASE WHEN j.sampled < $2::bigint THEN 1 ELSE greatest(l.queued / $2, 1) END AS jobs,
           NULL::timestamptz AS started_at
      FROM lanes l,
           LATERAL (SELECT id, package_id, count(*) OVER () AS sampled FROM lane_head(l.id, $2)) j
     UNION ALL
    SELECT (job).lane_id, (job).id, (job).package_id, 1, started_at FROM live
)
(SELECT j.lane_id AS lane, j.package_id AS package, j.jobs, r.cases, r.first AS record,
       (SELECT problem_digest FROM package WHERE id = j.package_id) AS problem,
       coalesce(extract(epoch FROM now() - j.started_at), 0)::float8 AS running_seconds
  FROM jobs j
  JOIN lanes l ON l.id = j.lane_id
 CROSS JOIN LATERAL (SELECT count(DISTINCT c) AS cases, min(run_digest) AS first
                       FROM job_record, jsonb_array_elements(cases) c WHERE job_id = j.id) r
 ORDER BY j.lane_id, j.id)
 UNION ALL
SELECT m.lane_id, m.package_id, greatest($4::bigint - p.round + p.opening::integer, 1),
       jsonb_array_length(m.cases), m.run_digest,
       (SELECT problem_digest FROM package WHERE id = m.package_id), 0
  FROM pairing p JOIN pairing_member m ON m.pairing_id = p.id
 WHERE p.campaign_id = (SELECT id FROM campaign WHERE name = $1) AND NOT p.through;

-- name: forecast_lanes
SELECT l.id, l.need, l.unlike, l.profile_digest AS profile
  FROM campaign c JOIN lane l ON l.campaign_id = c.id
 WHERE c.name = $1
 ORDER BY l.id;

-- name: forecast_assumed
SELECT a.sums FROM campaign c JOIN campaign_assumption a ON a.campaign_id = c.id WHERE c.name = $1;

-- name: forecast_assume
-- For the campaign that has just been added.
INSERT INTO campaign_assumption VALUES (currval('campaign_id_seq'), $1);

-- name: forecast_history
-- What attempts with a result cost, as a budget is charged: the newest $1 of the fleet, and the
-- last of each of the records $2. Every step is a look-up by key.
WITH past AS MATERIALIZED (
    SELECT (SELECT a FROM attempt a WHERE a.id = chosen.id) AS attempt
      FROM ((SELECT id FROM attempt WHERE outcome = 'result'
              ORDER BY id DESC LIMIT $1)
             UNION ALL
            SELECT (SELECT max(attempt_id + 0) FROM rerun WHERE run_digest = record COLLATE "C")
              FROM jsonb_array_elements_text($2) record) chosen
     WHERE chosen.id IS NOT NULL
     GROUP BY chosen.id
)
SELECT j.package_id AS package, (SELECT problem_digest FROM package WHERE id = j.package_id) AS problem,
       l.profile_digest AS profile, l.need ->> 'product' AS product, r.cases,
       charged_ms('result', (attempt).leased_at, (attempt).started_at, (attempt).ended_at,
                  (attempt).deadline_at) / 1000.0::float8 AS seconds,
       (SELECT jsonb_agg(seconds ORDER BY place)
          FROM (SELECT place, sum(s) AS seconds
                  FROM rerun, unnest(phase_seconds) WITH ORDINALITY AS p (s, place)
                 WHERE attempt_id = (attempt).id GROUP BY place) p) AS phases,
       v.confirming, v.refuting, v.final, v.reruns,
       v.reruns - v.confirming - v.refuting - v.final AS undecided
  FROM past
 CROSS JOIN LATERAL (SELECT * FROM job WHERE id = (attempt).job_id OFFSET 0) j
  JOIN lane l ON l.id = j.lane_id
 CROSS JOIN LATERAL (SELECT count(DISTINCT c) AS cases
                       FROM job_record, jsonb_array_elements(cases) c
                      WHERE job_id = j.id AND (attempt).run_digests ? run_digest) r
 CROSS JOIN LATERAL (SELECT count(*) FILTER (WHERE verdict_weight(verdict) = 'confirming') AS confirming,
                            count(*) FILTER (WHERE verdict_weight(verdict) = 'refuting') AS refuting,
                            count(*) FILTER (WHERE verdict_weight(verdict) = 'veto' OR verdict = 'failed')
                                AS final,
                            count(*) AS reruns
                       FROM rerun WHERE attempt_id = (attempt).id) v
 WHERE (attempt).outcome = 'result';
