-- Evidence that comes back after a restore: from the workers' spools, and from exports.

-- The number that its reruns sign, if it was lost and has been made again under another.
ALTER TABLE attempt ADD signed_id bigint;
CREATE INDEX ON attempt (signed_id) WHERE signed_id IS NOT NULL;

CREATE FUNCTION attempt_signed(worker bigint, number bigint, its_nonce text) RETURNS bigint
    LANGUAGE sql STABLE AS $$
    SELECT id FROM (SELECT * FROM attempt WHERE id = number
                     UNION ALL SELECT * FROM attempt WHERE signed_id = number OFFSET 0) a
     WHERE (worker_id, nonce) = (worker, its_nonce)
$$;

-- One that has ended without a result, and costs its campaign nothing. Its number, like all later ones,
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

-- See `struct stray`. Its content goes once its reruns are stored.
CREATE TABLE stray (
    nonce text PRIMARY KEY,
    worker_id bigint NOT NULL REFERENCES worker,
    signed_id bigint NOT NULL,
    problem_digest text COLLATE "C" NOT NULL,
    solution_digest text COLLATE "C" NOT NULL,
    profile_digest text COLLATE "C" NOT NULL,
    run_digests jsonb NOT NULL,
    host_hash text NOT NULL,
    device_hash text NOT NULL,
    device_name text NOT NULL,
    finished_at timestamptz NOT NULL,
    content bytea
);
CREATE INDEX stray_waiting ON stray (signed_id) WHERE content IS NOT NULL;

-- A job with its package, profile and records. If they have been packed otherwise since, or that job is
-- meant for certain devices or a round, it is a new one.
CREATE FUNCTION stray_job(s stray) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    alike record;
BEGIN
    SELECT count(*) AS records, count(DISTINCT id) AS jobs, min(id) AS job, min(lane_id) AS lane,
           min(package_id) AS package, array_agg(run_digest) AS digests, array_agg(binding) AS bindings,
           jsonb_agg(cases) AS cases
      INTO alike
      FROM jsonb_array_elements_text(s.run_digests) digest, LATERAL (
           SELECT j.id, j.lane_id, j.package_id, r.run_digest, r.binding, r.cases
             FROM campaign_record c
             JOIN job j ON j.id = c.job_id
             JOIN job_record r ON (r.job_id, r.run_digest) = (j.id, c.run_digest)
             JOIN package p ON p.id = j.package_id
             JOIN lane l ON l.id = j.lane_id
            WHERE c.run_digest = digest COLLATE "C"
              AND (p.problem_digest, p.solution_digest, l.profile_digest) =
                  (s.problem_digest, s.solution_digest, s.profile_digest)
            ORDER BY j.id DESC LIMIT 1) newest;
    IF alike.records < jsonb_array_length(s.run_digests) THEN
        RETURN NULL;
    ELSIF alike.jobs = 1 AND (SELECT unlike = '{}' FROM lane WHERE id = alike.lane) AND
          NOT EXISTS (SELECT FROM pairing_job WHERE job_id = alike.job) THEN
        RETURN alike.job;
    END IF;
    RETURN (add_jobs(ARRAY[lane_like(alike.lane, s.profile_digest, '{}')], ARRAY[alike.package], NULL, NULL,
                     array_fill(1::bigint, ARRAY[alike.records::integer]), alike.digests, alike.bindings,
                     ARRAY(SELECT generate_series(0, alike.records - 1)), alike.cases))[1];
END $$;

-- Gives attempts to the strays that can have one, and returns up to `most` of those that wait for the leader.
CREATE FUNCTION strays_take(most integer)
    RETURNS TABLE (attempt_id bigint, signed_id bigint, link_key text, device_hash text, device_name text,
                   content bytea) LANGUAGE plpgsql AS $$
DECLARE
    s stray;
    job bigint;
BEGIN
    FOR s IN SELECT * FROM stray w WHERE w.content IS NOT NULL ORDER BY w.signed_id LOOP
        attempt_id := attempt_signed(s.worker_id, s.signed_id, s.nonce);
        IF (SELECT result_digest IS NOT NULL FROM attempt WHERE id = attempt_id) THEN
            UPDATE stray SET content = NULL WHERE nonce = s.nonce;
            CONTINUE;
        END IF;
        CONTINUE WHEN EXISTS (SELECT FROM refusal r
                               WHERE (r.worker_id, r.attempt_id) = (s.worker_id, strays_take.attempt_id));
        IF attempt_id IS NULL THEN
            job := stray_job(s);
            CONTINUE WHEN job IS NULL;
            attempt_id := attempt_remake(job, s.worker_id, s.signed_id, s.nonce, s.host_hash,
                                         s.device_hash, s.run_digests, s.finished_at);
        END IF;
        SELECT s.signed_id, w.link_key, s.device_hash, s.device_name, s.content
          INTO signed_id, link_key, device_hash, device_name, content FROM worker w WHERE id = s.worker_id;
        RETURN NEXT;
        NOTIFY reprise;
        most := most - 1;
        EXIT WHEN most = 0;
    END LOOP;
END $$;

ALTER FUNCTION grant_rights RENAME TO grant_rights_before_strays;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_rights_before_strays();
    REVOKE INSERT, UPDATE, DELETE ON stray FROM reprise_operator;
    GRANT INSERT, UPDATE (content) ON stray TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights FROM PUBLIC;
