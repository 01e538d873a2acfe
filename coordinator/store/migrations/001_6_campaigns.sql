-- A campaign's counts, and its first jobs and records, without a join of all of them.

-- Planned for each campaign, as one may have nearly all rows and the next a few.
CREATE FUNCTION count_outcomes(campaign bigint, OUT records bigint, OUT closed bigint,
                               OUT blocked bigint, OUT reopened bigint) LANGUAGE plpgsql
    STABLE SECURITY DEFINER SET search_path = reprise_data, pg_temp
    SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    SELECT count(*), count(outcome), count(*) FILTER (WHERE outcome = 'blocked'),
           count(*) FILTER (WHERE outcome = 'reopened')
      INTO records, closed, blocked, reopened
      FROM campaign_record WHERE campaign_id = campaign;
END $$;

-- A lane's first queued jobs, in any session.
CREATE FUNCTION lane_head(lane bigint, most bigint) RETURNS SETOF job LANGUAGE sql ROWS 100
    STABLE SET enable_sort = off SET enable_incremental_sort = off AS $$
    SELECT * FROM queued_from(lane, 0) LIMIT most
$$;

-- A campaign's first records that are blocked, or are not. A null takes all. A range in this order,
-- which may not be sorted, leaves the planner one index. With an equality it may walk through the
-- rows of all other campaigns.
CREATE FUNCTION campaign_head(campaign bigint, blocked boolean, most bigint)
    RETURNS SETOF campaign_record LANGUAGE sql
    STABLE SET enable_sort = off SET enable_incremental_sort = off AS $$
    SELECT * FROM campaign_record
     WHERE campaign_id BETWEEN campaign AND campaign
       AND blocked = (outcome IS NOT DISTINCT FROM 'blocked')
     ORDER BY campaign_id, run_digest LIMIT most
$$;

-- Reads indexes alone. `lanes` maps each lane to the number of its queued jobs.
CREATE FUNCTION count_jobs(campaign bigint, OUT jobs bigint, OUT queued bigint,
                           OUT abandoned bigint, OUT lanes jsonb) LANGUAGE sql
    STABLE SECURITY DEFINER SET search_path = reprise_data, pg_temp
    SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
    SET enable_incremental_sort = off SET jit = off AS $$
    SELECT coalesce(sum(jobs), 0)::bigint, coalesce(sum(queued), 0)::bigint,
           coalesce(sum(abandoned), 0)::bigint, coalesce(jsonb_object_agg(id, queued), '{}')
      FROM (SELECT id, (SELECT count(*) FROM job WHERE lane_id = l.id) AS jobs,
                   (SELECT count(*) FROM (
                        SELECT FROM job WHERE lane_id BETWEEN l.id AND l.id AND state = 'queued'
                         ORDER BY lane_id, id) j) AS queued,
                   (SELECT count(*) FROM job WHERE lane_id = l.id AND state = 'abandoned') AS abandoned
              FROM lane l WHERE campaign_id = campaign OFFSET 0) counts
$$;

-- Each count is made only if a query uses it. A job is leased while it has a live attempt.
CREATE VIEW campaign_fact AS
WITH corrections AS MATERIALIZED (
    SELECT * FROM tally_corrections()
), leases AS MATERIALIZED (
    SELECT (SELECT campaign_id FROM lane WHERE id = lane_id), count(*) AS jobs
      FROM (SELECT (SELECT lane_id FROM job WHERE id = a.job_id)
              FROM attempt a WHERE state <> 'ended') live
     GROUP BY lane_id
)
SELECT name, target, priority,
       CASE WHEN state <> 'running' THEN state
            WHEN (j).queued + leased = 0 THEN 'done'
            WHEN spent_ms >= budget_ms AND leased = 0 THEN 'out_of_budget'
            ELSE 'running' END AS state,
       (r).records,
       (t).replicated + CASE target WHEN 'verified' THEN (t).verified ELSE 0 END + (
           SELECT coalesce(sum(replicated + CASE target WHEN 'verified' THEN verified ELSE 0 END), 0)
             FROM corrections WHERE campaign_id = c.id)::bigint AS at_target,
       (t).disputed + (SELECT coalesce(sum(disputed), 0)
                         FROM corrections WHERE campaign_id = c.id)::bigint AS disputed,
       (r).blocked,
       CASE WHEN state = 'cancelled' THEN 0 ELSE (r).records - (r).closed END AS pending,
       (r).reopened,
       CASE WHEN state = 'cancelled' THEN 0 ELSE (j).queued END AS jobs_queued,
       leased AS jobs_leased,
       (j).jobs - (j).queued - leased - (j).abandoned AS jobs_done,
       (j).abandoned AS jobs_abandoned,
       CASE WHEN state = 'cancelled' THEN (j).queued ELSE 0 END AS jobs_cancelled,
       spent_ms / 1000.0::float8 AS spent_seconds, budget_ms / 1000.0::float8 AS budget_seconds,
       created_by, created_at, (j).lanes
  FROM campaign c
 CROSS JOIN LATERAL (
       SELECT count_jobs(c.id) AS j, count_outcomes(c.id) AS r, tally_of(c.id) AS t,
              (SELECT coalesce(sum(jobs), 0) FROM leases WHERE campaign_id = c.id)::bigint AS leased
       OFFSET 0) counts;
