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
          JOIN campaign_record c ON c.run_digest = a.run_digest AND c.outcome IS NULL) imported
 WHERE EXISTS (SELECT FROM wide WHERE worker_id IS NULL);

-- name: reviews_take
-- At most $1 records, each with the campaigns that its reruns had made stop.
WITH taken AS (
    UPDATE review SET taken = true
     WHERE id = ANY (ARRAY(SELECT id FROM review WHERE run_digest IS NOT NULL ORDER BY id LIMIT $1))
    RETURNING run_digest, act_id
)
SELECT s.*, t.act_id,
       (SELECT json_agg(json_build_object('campaign', c.id, 'target', c.target, 'outcome', r.outcome))
          FROM campaign_record r JOIN campaign c ON c.id = r.campaign_id
         WHERE r.run_digest = s.run_digest
           AND r.outcome IN ('target', 'vetoed', 'refuted', 'failed', 'exhausted', 'reopened'))
           AS closed
  FROM (SELECT run_digest, max(act_id) AS act_id FROM taken GROUP BY run_digest) t
 CROSS JOIN LATERAL (SELECT * FROM record_state WHERE run_digest = t.run_digest OFFSET 0) s;

-- name: reviews_finish
DELETE FROM review WHERE taken;

-- name: campaign_record_revise
-- No row changes when `reprise retry` has taken the record up meanwhile.
UPDATE campaign_record SET outcome = $3
 WHERE campaign_id = $1 AND run_digest = $2 AND outcome IS NOT NULL;
