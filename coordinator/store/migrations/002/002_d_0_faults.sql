-- Faults that must not hide: turns that cannot be stored, a clock that steps, and logs that pile up.

-- Why the leader's turns fail, or null. Attempts that ended up to `pruned_until` have neither
-- progress nor logs any more.
ALTER TABLE leader ADD storing_failure text, ADD pruned_until timestamptz NOT NULL DEFAULT '-infinity';

-- Whether the worker had that attempt when it was refused. Comparing their times would trust the clock.
ALTER TABLE refusal ADD of_attempt boolean NOT NULL DEFAULT false;
UPDATE refusal r SET of_attempt = true
  FROM attempt a WHERE (a.worker_id, a.id) = (r.worker_id, r.attempt_id) AND r.at >= a.leased_at;

-- From its turn in its slot to its deadline. Null for those that ended under schema 1.
ALTER TABLE attempt ADD allowed_ms bigint;
UPDATE attempt SET allowed_ms = date_part('epoch', deadline_at - leased_at) * 1000 WHERE state <> 'ended';

CREATE FUNCTION microseconds(instant timestamptz) RETURNS bigint LANGUAGE sql STABLE
    RETURN (extract(epoch FROM instant) * 1000000)::bigint;

-- Moves each time that will yet be held against the clock, after that has stepped.
CREATE FUNCTION follow_clock(step interval) RETURNS void LANGUAGE sql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp SET jit = off AS $$
    UPDATE progress SET at = at + step
     WHERE attempt_id = ANY (ARRAY(SELECT id FROM attempt WHERE state <> 'ended'));
    UPDATE attempt
       SET leased_at = leased_at + step, started_at = started_at + step, deadline_at = deadline_at + step
     WHERE state <> 'ended';
    -- No retry waits this long, so a step that was misjudged cannot hold one up.
    UPDATE job SET not_before = least(not_before + step, now() + '10 s')
     WHERE state = 'queued' AND not_before IS NOT NULL;
    UPDATE leader SET presence_at = presence_at + step;
    UPDATE worker SET twin_seen_at = twin_seen_at + step WHERE connected AND twin_seen_at IS NOT NULL;
$$;

-- Removes the progress and logs of about `most` attempts that ended before then, the oldest first.
-- Returns how many it has passed.
CREATE FUNCTION prune_logs(before timestamptz, most integer) RETURNS integer LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp SET jit = off AS $$
DECLARE
    ids bigint[];
    last timestamptz;
BEGIN
    SELECT array_agg(id), max(ended_at) INTO ids, last
      FROM (SELECT id, ended_at FROM attempt
             WHERE ended_at > (SELECT pruned_until FROM leader) AND ended_at < before
             ORDER BY ended_at FETCH FIRST (most) ROWS WITH TIES) oldest;
    DELETE FROM progress WHERE attempt_id = ANY (ids);
    DELETE FROM attempt_log WHERE attempt_id = ANY (ids);
    -- A clock that was far ahead has left it in the future.
    UPDATE leader SET pruned_until = coalesce(last, before) WHERE last IS NOT NULL OR pruned_until > now();
    RETURN coalesce(cardinality(ids), 0);
END $$;

REVOKE EXECUTE ON FUNCTION follow_clock, prune_logs FROM PUBLIC;
GRANT EXECUTE ON FUNCTION follow_clock, prune_logs TO reprise_coordinator;

ALTER FUNCTION grant_rights RENAME TO grant_rights_before_faults;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_rights_before_faults();
    -- So that an operator can take a backup.
    GRANT SELECT ON ALL SEQUENCES IN SCHEMA reprise_data TO reprise_operator;
    GRANT UPDATE (deadline_at) ON attempt TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights FROM PUBLIC;
