-- Evidence that comes back after a restore: from the workers' spools, and from exports.

-- The number that its reruns sign, if it was lost, or its result was, and that has come back.
ALTER TABLE attempt ADD signed_id bigint;
CREATE INDEX ON attempt (signed_id) WHERE signed_id IS NOT NULL;

-- There are several if the records of one order have come back at different times.
CREATE FUNCTION attempts_signed(worker bigint, number bigint, its_nonce text) RETURNS SETOF attempt
    LANGUAGE sql STABLE AS $$
    SELECT * FROM (SELECT * FROM attempt WHERE id = number AND signed_id IS NULL
                    UNION ALL SELECT * FROM attempt WHERE signed_id = number OFFSET 0) a
     WHERE (worker_id, nonce) = (worker, its_nonce)
$$;

-- One that has ended without a result, and has cost nothing yet. Its number, like all later ones,
-- lies above those that workers may still hold.
CREATE FUNCTION attempt_remake(job bigint, worker bigint, number bigint, its_nonce text, host text,
                               device text, records jsonb, finished timestamptz) RETURNS bigint
    LANGUAGE sql AS $$
    INSERT INTO attempt (id, signed_id, job_id, worker_id, slot_index, epoch, nonce, host_hash, device_hash,
                         run_digests, state, outcome, detail, leased_at, deadline_at, ended_at)
    SELECT greatest((SELECT max(id) FROM attempt), attempt_floor, microseconds(now()) / 1000) + 1, number,
           job, worker, 0, epoch, its_nonce, host, device, records, 'ended', 'released',
           'it was lost in a restore, and its result came back', at, at, now()
      FROM leader, LATERAL (SELECT CASE WHEN finished BETWEEN (SELECT min(applied_at) FROM migration)
                                         AND now() THEN finished ELSE now() END AS at) plausible
    RETURNING id
$$;

-- Charges an attempt that has come back for more time, by moving its start; see charged_ms(). Any other
-- was charged when it ended.
CREATE FUNCTION attempt_charge(the_attempt bigint, ms bigint) RETURNS void LANGUAGE sql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
    WITH longer AS (
        UPDATE attempt
           SET started_at = coalesce(started_at, leased_at) - ms * interval '1 ms',
               leased_at = least(leased_at, coalesce(started_at, leased_at) - ms * interval '1 ms')
         WHERE id = the_attempt AND signed_id IS NOT NULL
        RETURNING job_id
    )
    UPDATE campaign SET spent_ms = spent_ms + ms
     WHERE id = (SELECT campaign_id FROM lane WHERE id = (SELECT lane_id FROM job WHERE id = (TABLE longer)))
$$;

-- See `struct stray`. Each rerun has a row, so that no veto waits for the other records of its order.
-- The content, its packed envelope, goes once it is stored.
CREATE TABLE stray (
    nonce text NOT NULL,
    run_digest text COLLATE "C" NOT NULL,
    worker_id bigint NOT NULL REFERENCES worker,
    signed_id bigint NOT NULL,
    problem_digest text COLLATE "C" NOT NULL,
    solution_digest text COLLATE "C" NOT NULL,
    profile_digest text COLLATE "C" NOT NULL,
    host_hash text NOT NULL,
    device_hash text NOT NULL,
    device_name text NOT NULL,
    finished_at timestamptz NOT NULL,
    device_ms bigint NOT NULL,
    content bytea,
    PRIMARY KEY (nonce, run_digest)
);
CREATE INDEX stray_waiting ON stray (signed_id) WHERE content IS NOT NULL;

-- Those that may yet count, each with its attempt if it has one.
CREATE VIEW waiting_stray AS
SELECT s.*, w.link_key,
       (SELECT max(id) FROM attempts_signed(s.worker_id, s.signed_id, s.nonce)
         WHERE run_digests ? s.run_digest) AS attempt_id
  FROM stray s JOIN worker w ON w.id = s.worker_id
 WHERE s.content IS NOT NULL AND w.state <> 'revoked';

-- A new campaign tells the leader only of its jobs, which could then verify a record before its veto is read.
CREATE FUNCTION recall_strays() RETURNS trigger LANGUAGE plpgsql
    SET search_path = reprise_data, pg_temp AS $$
BEGIN
    PERFORM pg_notify('reprise', '') FROM stray WHERE content IS NOT NULL LIMIT 1;
    RETURN NULL;
END $$;
CREATE TRIGGER recalls_strays AFTER INSERT ON campaign EXECUTE FUNCTION recall_strays();

-- Gives attempts to the strays of up to `most` orders, as far as their records have jobs with their package
-- and profile. If those are several jobs, or one for certain devices or a round, it makes a new one.
CREATE FUNCTION strays_place(most integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s record;
    job bigint;
BEGIN
    FOR s IN
        SELECT w.worker_id, w.signed_id, w.nonce, w.profile_digest, min(host_hash) AS host,
               min(device_hash) AS device, max(finished_at) AS finished, sum(device_ms)::bigint AS ms,
               count(*)::integer AS records, count(DISTINCT id) AS jobs, min(id) AS job, min(lane_id) AS lane,
               min(package_id) AS package, array_agg(run_digest) AS digests,
               array_agg(binding) AS bindings, jsonb_agg(cases) AS cases
          FROM waiting_stray w, LATERAL (
               SELECT j.id, j.lane_id, j.package_id, r.binding, r.cases
                 FROM campaign_record c
                 JOIN job j ON j.id = c.job_id
                 JOIN job_record r ON (r.job_id, r.run_digest) = (j.id, c.run_digest)
                 JOIN package p ON p.id = j.package_id
                 JOIN lane l ON l.id = j.lane_id
                WHERE c.run_digest = w.run_digest
                  AND (p.problem_digest, p.solution_digest, l.profile_digest) =
                      (w.problem_digest, w.solution_digest, w.profile_digest)
                ORDER BY j.id DESC LIMIT 1) newest
         WHERE w.attempt_id IS NULL
         GROUP BY 1, 2, 3, 4 ORDER BY 2 LIMIT most
    LOOP
        IF s.jobs = 1 AND (SELECT unlike = '{}' FROM lane WHERE id = s.lane) AND
           NOT EXISTS (SELECT FROM pairing_job WHERE job_id = s.job) THEN
            job := s.job;
        ELSE
            job := (add_jobs(ARRAY[lane_like(s.lane, s.profile_digest, '{}')], ARRAY[s.package], NULL, NULL,
                             array_fill(1::bigint, ARRAY[s.records]), s.digests, s.bindings,
                             ARRAY(SELECT generate_series(0, s.records - 1)), s.cases))[1];
        END IF;
        PERFORM attempt_charge(attempt_remake(job, s.worker_id, s.signed_id, s.nonce, s.host, s.device,
                                              to_jsonb(s.digests), s.finished), s.ms);
    END LOOP;
END $$;

-- The results that wait for the leader, after up to `most` more have been given attempts.
CREATE FUNCTION strays_take(most integer)
    RETURNS TABLE (attempt_id bigint, signed_id bigint, link_key text, device_hash text, device_name text,
                   content bytea) LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    IF NOT EXISTS (SELECT FROM stray WHERE content IS NOT NULL) THEN
        RETURN;
    END IF;
    UPDATE stray SET content = NULL
     WHERE (nonce, run_digest) IN (
           SELECT nonce, run_digest FROM waiting_stray w
            WHERE (SELECT result_digest IS NOT NULL FROM attempt WHERE id = w.attempt_id));
    PERFORM strays_place(most);
    RETURN QUERY
    SELECT attempt_id, signed_id, link_key, min(device_hash), min(device_name),
           string_agg(content, '' ORDER BY run_digest)
      FROM waiting_stray w
     WHERE attempt_id IS NOT NULL
       AND NOT EXISTS (SELECT FROM refusal r WHERE (r.worker_id, r.attempt_id) = (w.worker_id, w.attempt_id))
     GROUP BY 1, 2, 3 ORDER BY 2;
    IF FOUND THEN
        NOTIFY reprise;
    END IF;
END $$;

-- A pairing of an export, by the ids that its reruns have here. A member without any has a null.
CREATE TYPE listed_round AS (run_digest text, rerun bigint, round integer, added boolean);

CREATE VIEW round_rerun AS
SELECT p.pairing_id, r.id AS rerun
  FROM pairing_job p JOIN attempt a USING (job_id) JOIN rerun r ON r.attempt_id = a.id;

-- A pairing whose campaign is gone, in one that never runs. A member without a round borrows what no job
-- will need.
CREATE FUNCTION pairing_remake(its_name text, its_group text, listed listed_round[], actor text)
    RETURNS void LANGUAGE sql AS $$
    INSERT INTO campaign (name, target, priority, created_by, state, paired)
    SELECT its_name, 'verified', 0, actor, 'cancelled', true
     WHERE NOT EXISTS (SELECT FROM campaign WHERE name = its_name);

    WITH added AS (
        INSERT INTO pairing (campaign_id, group_digest, opening, through)
        SELECT id, its_group, false, true FROM campaign WHERE name = its_name ON CONFLICT DO NOTHING
        RETURNING id, campaign_id
    ), ran AS (
        SELECT r.run_digest, r.package_id, m.binding, m.cases, l.profile_digest, l.need
          FROM unnest(listed) n
          JOIN rerun_fact r ON r.id = n.rerun
          JOIN job_record m USING (job_id)
          JOIN lane l ON l.id = (SELECT lane_id FROM job WHERE id = r.job_id)
         WHERE m.run_digest = r.run_digest
    ), made AS (
        INSERT INTO lane (campaign_id, profile_digest, need, unlike)
        SELECT DISTINCT campaign_id, profile_digest, need, '{}'::jsonb FROM added, ran ON CONFLICT DO NOTHING
        RETURNING *
    )
    INSERT INTO pairing_member (pairing_id, run_digest, lane_id, package_id, binding, cases)
    SELECT added.id, n.run_digest,
           (SELECT id FROM (TABLE made UNION ALL TABLE lane) l
             WHERE (l.campaign_id, l.profile_digest, l.need, l.unlike) =
                   (added.campaign_id, own.profile_digest, own.need, '{}')),
           own.package_id, own.binding, own.cases
      FROM added, (SELECT DISTINCT run_digest FROM unnest(listed)) n,
           LATERAL (SELECT * FROM ran ORDER BY ran.run_digest <> n.run_digest COLLATE "C" LIMIT 1) own;
$$;

-- The campaign's pairing of the group, if it has these members, and no rounds but some of these. Any other
-- has gone its own way since the restore, and the two must not mix.
CREATE FUNCTION pairing_behind(its_name text, its_group text, listed listed_round[]) RETURNS bigint
    LANGUAGE sql AS $$
    SELECT p.id FROM pairing p JOIN campaign c ON c.id = p.campaign_id
     WHERE (c.name, p.group_digest) = (its_name, its_group)
       AND ARRAY(SELECT run_digest FROM pairing_member WHERE pairing_id = p.id ORDER BY 1) =
           ARRAY(SELECT DISTINCT run_digest COLLATE "C" FROM unnest(listed) ORDER BY 1)
       AND NOT EXISTS (SELECT rerun FROM round_rerun WHERE pairing_id = p.id
                       EXCEPT SELECT rerun FROM unnest(listed))
$$;

-- Returns whether there was anything new. The leader then works out the order, and goes on with the round
-- after the last. A job of an earlier one must not run any more, or the rounds would not follow each other.
CREATE FUNCTION pairing_recover(its_name text, its_group text, device text, listed listed_round[],
                                actor text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    own bigint := pairing_behind(its_name, its_group, listed);
    homeless boolean := EXISTS (
        SELECT FROM unnest(listed) n JOIN rerun_fact r ON r.id = n.rerun
         WHERE NOT EXISTS (SELECT FROM pairing_job WHERE job_id = r.job_id));
BEGIN
    IF own IS NULL AND homeless THEN
        PERFORM pairing_remake('recovered-' || its_name, its_group, listed, actor);
        own := pairing_behind('recovered-' || its_name, its_group, listed);
    END IF;
    IF own IS NULL OR NOT (homeless OR EXISTS (SELECT FROM unnest(listed) WHERE added)) THEN
        RETURN false;
    END IF;
    WITH closed AS (
        UPDATE job SET state = 'done'
         WHERE id IN (SELECT job_id FROM pairing_job WHERE pairing_id = own) AND state IN ('queued', 'leased')
        RETURNING id
    ), ended AS (
        UPDATE attempt
           SET state = 'ended', outcome = 'released', ended_at = coalesce(started_at, leased_at),
               detail = 'its round came back from an export'
         WHERE job_id IN (TABLE closed) AND state <> 'ended'
        RETURNING id
    )
    DELETE FROM running_record WHERE attempt_id IN (TABLE ended);
    INSERT INTO pairing_job
    SELECT r.job_id, own, n.run_digest, n.round FROM unnest(listed) n JOIN rerun_fact r ON r.id = n.rerun
        ON CONFLICT DO NOTHING;
    UPDATE pairing
       SET round = greatest(round, (SELECT max(round) FROM unnest(listed))),
           device_hash = coalesce(device, device_hash), opening = opening AND device IS NULL
     WHERE id = own;
    INSERT INTO inquiry (kind, key, worker_id, campaign_id, stranded)
    SELECT CASE WHEN through THEN 'order' ELSE 'round' END, listed[1].run_digest, 0, campaign_id, false
      FROM pairing WHERE id = own;
    RETURN true;
END $$;

ALTER FUNCTION grant_rights RENAME TO grant_rights_before_strays;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_rights_before_strays();
    REVOKE INSERT, UPDATE, DELETE ON stray FROM reprise_operator;
    GRANT INSERT, UPDATE (content) ON stray TO reprise_coordinator;
    GRANT EXECUTE ON FUNCTION attempt_charge TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights, attempt_charge FROM PUBLIC;
