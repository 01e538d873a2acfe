-- The ready queue, at a cost that grows neither with the backlog nor with finished jobs.

CREATE FUNCTION may_spend(c campaign) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN c.state = 'running' AND coalesce(c.spent_ms < c.budget_ms, true);

-- A lane's queued jobs, oldest first. The floor passes over the dead entries at the head of
-- job_ready, which an old snapshot keeps. Without an equality, no other index can give this order.
CREATE FUNCTION queued_from(lane bigint, floor bigint) RETURNS SETOF job LANGUAGE sql STABLE AS $$
    SELECT * FROM job
     WHERE state = 'queued' AND (lane_id, id) >= (lane, floor) AND lane_id <= lane
     ORDER BY lane_id, id
$$;

-- The lanes that have queued jobs, by one descent of job_ready for each.
CREATE RECURSIVE VIEW waiting_lane (lane_id, first_job) AS
(SELECT lane_id, id FROM job WHERE state = 'queued' ORDER BY lane_id, id LIMIT 1)
 UNION ALL
SELECT next.*
  FROM waiting_lane w,
       LATERAL (SELECT lane_id, id FROM job WHERE state = 'queued' AND lane_id > w.lane_id
                 ORDER BY lane_id, id LIMIT 1) next;
