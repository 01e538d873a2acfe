-- name: reviews_spread
-- Turns the review of a worker, or of an import, into those of the records that it touches.
WITH wide AS (DELETE FROM review WHERE run_digest IS NULL RETURNING act_id, worker_id)
INSERT INTO review (act_id, run_digest)
SELECT wide.act_id, r.run_digest
  FROM wide JOIN attempt a USING (worker_id) JOIN rerun r ON r.attempt_id = a.id
 UNION
SELECT NULL, run_digest
  FROM (SELECT run_digest FROM vouch_contradicted
         UNION
        SELECT a.run_digest
          FROM withdrawal w
          JOIN record_alias a ON a.alias = w.kernelindex_id AND a.is_id
          JOIN campaign_record c ON c.run_digest = a.run_digest AND c.outcome IS NULL
         UNION
        SELECT run_digest FROM pairing_member m
         WHERE measured_rank IS NOT NULL
           AND (SELECT claimed_rank FROM record WHERE run_digest = m.run_digest) IS NULL) imported
 WHERE EXISTS (SELECT FROM wide WHERE worker_id IS NULL);

-- name: reviews_take
-- At most $1 records, each with the campaigns that its reruns had made stop.
WITH taken AS (
    UPDATE review SET taken = true
     WHERE id = ANY (ARRAY(SELECT id FROM review WHERE run_digest IS NOT NULL ORDER BY id LIMIT $1))
    RETURNING run_digest, act_id, cause
)
SELECT s.*, t.act_id, t.cause,
       (SELECT json_agg(json_build_object('campaign', c.id, 'target', c.target, 'outcome', r.outcome,
                                          'paired', c.paired,
                                          'problem', j.problem_key, 'package', j.package_id))
          FROM campaign_record r JOIN campaign c ON c.id = r.campaign_id
          LEFT JOIN LATERAL (SELECT package_id, problem_key(job) FROM job
                              WHERE id = r.job_id OFFSET 0) j ON true
         WHERE r.run_digest = s.run_digest
           AND r.outcome IN ('target', 'vetoed', 'refuted', 'failed', 'exhausted', 'reopened',
                             'doubted', 'unproven', 'other_software', 'sandbox_refusal'))
           AS closed
  FROM (SELECT run_digest, max(act_id) AS act_id, min(cause) AS cause FROM taken GROUP BY run_digest) t
 CROSS JOIN LATERAL (SELECT * FROM record_state WHERE run_digest = t.run_digest OFFSET 0) s;

-- name: reviews_finish
-- The pairings of those records work their order out anew. After a doubt their rounds may go on.
WITH finished AS (DELETE FROM review WHERE taken RETURNING run_digest, cause)
INSERT INTO inquiry (kind, key, worker_id, campaign_id, stranded)
SELECT DISTINCT ON (m.pairing_id, kind) kind, m.run_digest, 0, m.campaign_id, false
  FROM finished f, LATERAL (SELECT * FROM paired_record WHERE run_digest = f.run_digest OFFSET 0) m,
       unnest(CASE WHEN cause IN ('doubt', 'lift') THEN '{order, round}'
                   WHEN cause IS NULL THEN '{order}' END::text[]) kind
 WHERE EXISTS (SELECT FROM pairing);

-- name: campaign_record_revise
-- No row changes when `reprise retry` has taken the record up meanwhile.
UPDATE campaign_record SET outcome = $3
 WHERE campaign_id = $1 AND run_digest = $2 AND outcome IS NOT NULL;

-- name: campaign_records_resume
-- The campaigns $1 go on with the records $2. One that cannot leaves its record for `reprise retry`,
-- or for a new campaign.
WITH given AS MATERIALIZED (
    SELECT n.*, c.job_id,
           CASE WHEN c.job_id IS NOT NULL AND (SELECT state <> 'cancelled' FROM campaign WHERE id = campaign)
                THEN (SELECT coalesce((SELECT new_lane_id FROM profile_change
                                        WHERE (lane_id, run_digest) = (j.lane_id, record)), lane_id)
                        FROM job j WHERE id = c.job_id) END AS lane
      FROM unnest($1::bigint[], $2::text[]) AS n (campaign, record)
     CROSS JOIN LATERAL (SELECT job_id FROM campaign_record
                          WHERE (campaign_id, run_digest) = (campaign, record) AND outcome IS NOT NULL
                            FOR NO KEY UPDATE) c
), lanes AS MATERIALIZED (
    SELECT lane, lane_like(lane, (SELECT profile_digest FROM lane WHERE id = d.lane), '{}') AS plain
      FROM (SELECT DISTINCT lane FROM given WHERE lane IS NOT NULL) d
), revised AS (
    UPDATE campaign_record c SET outcome = CASE WHEN lane IS NULL THEN 'reopened' END
      FROM given WHERE (c.campaign_id, c.run_digest) = (campaign, record)
    RETURNING given.*
)
SELECT follow_jobs(array_agg(job_id), array_agg(record), array_agg(plain), NULL)
  FROM revised JOIN lanes USING (lane);

-- name: reviews_add
-- A record that has only risen, by $2, is no news to a campaign that has reached its target.
INSERT INTO review (run_digest, cause)
SELECT record, 'check' FROM unnest($1::text[], $2::text[]) AS n (record, only_rose)
 WHERE NOT only_rose::boolean OR (
       SELECT bool_or(outcome IS DISTINCT FROM 'target') FROM campaign_record
        WHERE run_digest = record COLLATE "C");
