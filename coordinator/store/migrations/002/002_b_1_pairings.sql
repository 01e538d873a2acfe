-- Paired campaigns. A pairing is a campaign's rounds for one group; see `struct pairing`. The leader
-- learns of one only through an inquiry, so other campaigns pay nothing for them. An inquiry's key is
-- then any member. The kind `round` asks what comes next, and `order` only for the order.

ALTER TABLE campaign ADD paired boolean NOT NULL DEFAULT false;

-- From `measured_order` on, it has what the leader last worked out.
CREATE TABLE pairing (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    campaign_id bigint NOT NULL REFERENCES campaign,
    group_digest text COLLATE "C" NOT NULL,
    device_hash text,
    round integer NOT NULL DEFAULT 1,
    opening boolean NOT NULL DEFAULT true,
    through boolean NOT NULL DEFAULT false,
    measured_order text NOT NULL DEFAULT 'unknown'
        CONSTRAINT known_order CHECK (measured_order IN ('holds', 'tied', 'reversed', 'unknown')),
    rounds integer NOT NULL DEFAULT 0,
    decided_at timestamptz,
    CONSTRAINT pairing_is_unique UNIQUE (campaign_id, group_digest)
);
CREATE INDEX ON pairing (group_digest);

-- With all that a job for it needs. Its lane is the one that it would have in any campaign.
CREATE TABLE pairing_member (
    pairing_id bigint NOT NULL REFERENCES pairing,
    run_digest text COLLATE "C" NOT NULL,
    lane_id bigint NOT NULL,
    package_id bigint NOT NULL,
    binding text NOT NULL,
    cases jsonb NOT NULL,
    measured_rank integer,
    ratio double precision,
    low double precision,
    high double precision,
    PRIMARY KEY (pairing_id, run_digest)
);
CREATE INDEX ON pairing_member (run_digest);

CREATE TABLE pairing_job (
    job_id bigint PRIMARY KEY,
    pairing_id bigint NOT NULL,
    run_digest text COLLATE "C" NOT NULL,
    round integer NOT NULL,
    FOREIGN KEY (pairing_id, run_digest) REFERENCES pairing_member
);
CREATE INDEX ON pairing_job (pairing_id, run_digest);

-- Gives each of the members a job of its own, in their order, in its lane with this route. Returns
-- the jobs' ids. A record that is in its rounds now waits for the new job.
CREATE FUNCTION queue_members(the_pairing bigint, records text[], route jsonb) RETURNS bigint[]
    LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[];
BEGIN
    SELECT add_jobs(array_agg(lane), array_agg(package_id), NULL, NULL, array_agg(place),
                    array_agg(run_digest), array_agg(binding), array_agg(place - 1), jsonb_agg(cases))
      INTO ids
      FROM (SELECT m.*, n.place,
                   lane_like(lane_id, (SELECT profile_digest FROM lane WHERE id = lane_id), route) AS lane
              FROM unnest(records) WITH ORDINALITY AS n (record, place),
                   LATERAL (SELECT * FROM pairing_member
                             WHERE (pairing_id, run_digest) = (the_pairing, n.record) OFFSET 0) m
             ORDER BY place) ordered;
    UPDATE campaign_record c SET job_id = n.job
      FROM unnest(records, ids) AS n (record, job)
     WHERE c.campaign_id = (SELECT campaign_id FROM pairing WHERE id = the_pairing)
       AND c.run_digest = n.record AND is_in_rounds(c);
    RETURN ids;
END $$;

CREATE FUNCTION is_in_rounds(c campaign_record) RETURNS boolean LANGUAGE sql STABLE
    RETURN c.outcome IS NULL AND (c.job_id IS NULL OR EXISTS (SELECT FROM pairing_job WHERE job_id = c.job_id));

-- Without a device, the round opens: its one job may run anywhere.
CREATE FUNCTION queue_round(the_pairing bigint, number integer, device text, records text[])
    RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[] := queue_members(the_pairing, records, jsonb_strip_nulls(
                                  jsonb_build_object('purpose', 'paired', 'pinned', device)));
BEGIN
    INSERT INTO pairing_job SELECT unnest(ids), the_pairing, unnest(records), number;
END $$;

-- After the rounds, a record that is short of the target goes on as in any campaign.
CREATE FUNCTION end_rounds(the_pairing bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    short text[];
BEGIN
    WITH members AS MATERIALIZED (
        SELECT p.campaign_id, m.run_digest,
               (SELECT level IN (target, 'replicated') FROM standing
                 WHERE run_digest = m.run_digest) IS TRUE AS there
          FROM pairing p JOIN campaign ON campaign.id = p.campaign_id
          JOIN pairing_member m ON m.pairing_id = p.id
         WHERE p.id = the_pairing
           AND (SELECT is_in_rounds(c) FROM campaign_record c
                 WHERE (c.campaign_id, c.run_digest) = (p.campaign_id, m.run_digest))
    ), closed AS (
        UPDATE campaign_record c SET outcome = 'target'
          FROM members m WHERE there AND (c.campaign_id, c.run_digest) = (m.campaign_id, m.run_digest)
    )
    SELECT array_agg(run_digest ORDER BY run_digest) INTO short FROM members WHERE NOT there;
    IF short IS NOT NULL THEN
        PERFORM queue_members(the_pairing, short, '{}');
    END IF;
END $$;

-- Whether a rerun is of a round, and its record had one before. An inquiry passes over those, or a few
-- records' rounds would fill all that it looks at.
CREATE FUNCTION repeats_in_rounds(the_rerun bigint, its_attempt bigint, its_record text) RETURNS boolean
    LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pairing_job
                    WHERE job_id = (SELECT job_id FROM attempt WHERE id = its_attempt)) AND
           EXISTS (SELECT FROM (SELECT id FROM rerun WHERE run_digest = its_record COLLATE "C" OFFSET 0) r
                    WHERE id < the_rerun);
END $$;

CREATE VIEW pairing_job_fact AS
SELECT p.*, j.state, j.skipped
  FROM pairing_job p, LATERAL (SELECT state, skipped FROM job WHERE id = p.job_id OFFSET 0) j;

-- As pairing_decode() takes it.
CREATE FUNCTION pairing_facts(the_pairing bigint) RETURNS json LANGUAGE plpgsql
    STABLE SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
            'id', p.id, 'campaign', (SELECT name FROM campaign WHERE id = p.campaign_id),
            'group', p.group_digest, 'device', p.device_hash, 'round', p.round, 'opening', p.opening,
            'dropped', EXISTS (SELECT FROM pairing_job_fact
                                WHERE pairing_id = p.id AND round = p.round AND skipped),
            'members', (
                SELECT json_agg(json_build_object(
                    'record', m.run_digest, 'claimed_ns', r.claimed_ns,
                    'withdrawn', r.claimed_rank IS NULL,
                    'barred', (SELECT removal_id IS NOT NULL FROM package WHERE id = m.package_id) OR
                              (SELECT outcome IN ('contradicted', 'doubted') FROM campaign_record
                                WHERE (campaign_id, run_digest) = (p.campaign_id, m.run_digest)) OR
                              EXISTS (SELECT FROM pairing_job_fact
                                       WHERE (pairing_id, run_digest) = (p.id, m.run_digest)
                                         AND state = 'abandoned'),
                    'need', (SELECT need FROM lane WHERE id = m.lane_id),
                    'history', history_of(m.run_digest),
                    'rounds', (SELECT json_object_agg(a.id, j.round)
                                 FROM pairing_job j,
                                      LATERAL (SELECT id FROM attempt WHERE job_id = j.job_id OFFSET 0) a
                                WHERE (j.pairing_id, j.run_digest) = (p.id, m.run_digest)))
                    ORDER BY r.claimed_ns, m.run_digest)
                  FROM pairing_member m,
                       LATERAL (SELECT claimed_ns, claimed_rank FROM record
                                 WHERE run_digest = m.run_digest OFFSET 0) r
                 WHERE m.pairing_id = p.id))
          FROM pairing p WHERE p.id = the_pairing);
END $$;

CREATE VIEW paired_record AS
SELECT (SELECT campaign_id FROM pairing WHERE id = m.pairing_id), m.* FROM pairing_member m;

-- What an inquiry is about. Null while a round that it asks about is still under way.
CREATE FUNCTION pairing_asked(kind text, campaign bigint, member text) RETURNS json LANGUAGE plpgsql
    STABLE SET jit = off AS $$
DECLARE
    asked bigint := (SELECT pairing_id FROM paired_record
                      WHERE run_digest = member COLLATE "C" AND campaign_id = campaign);
BEGIN
    IF kind = 'round' AND EXISTS (SELECT FROM pairing_job_fact
                                   WHERE pairing_id = asked AND state IN ('queued', 'leased')) THEN
        RETURN NULL;
    END IF;
    RETURN pairing_facts(asked);
END $$;

-- The pairing that speaks for a group: its newest with an order, or else its newest.
CREATE VIEW group_pairing AS
SELECT DISTINCT ON (group_digest) * FROM pairing
 ORDER BY group_digest, measured_order = 'unknown', id DESC;

-- What the leader has stored may be shown unless an act, a doubt or an import may have changed it.
CREATE VIEW group_fact AS
SELECT p.*, c.name AS campaign,
       NOT EXISTS (SELECT FROM review WHERE run_digest IS NULL AND worker_id IS NOT NULL) AND
       NOT EXISTS (SELECT FROM pairing_member m JOIN record r USING (run_digest)
                    WHERE m.pairing_id = p.id AND m.measured_rank IS NOT NULL AND (
                          r.claimed_rank IS NULL OR
                          m.run_digest IN (SELECT run_digest FROM review
                                            WHERE act_id IS NOT NULL OR cause = 'doubt'
                                            UNION ALL SELECT key FROM inquiry WHERE kind = 'order')))
           AS fresh
  FROM group_pairing p JOIN campaign c ON c.id = p.campaign_id;

CREATE VIEW reprise.groups AS
SELECT g.group_digest AS group_key, r.operation, r.hardware, g.campaign, m.records,
       CASE WHEN fresh THEN measured_order ELSE 'unknown' END AS measured_order, g.rounds,
       g.device_hash, CASE WHEN fresh AND measured_order <> 'unknown' THEN decided_at END AS decided_at
  FROM group_fact g
 CROSS JOIN LATERAL (SELECT count(*) AS records, min(run_digest) AS first
                       FROM pairing_member WHERE pairing_id = g.id) m
 CROSS JOIN LATERAL (SELECT operation, hardware FROM reprise.records
                      WHERE run_digest = m.first OFFSET 0) r;
COMMENT ON VIEW reprise.groups IS 'A row for each group that a campaign has paired.';
COMMENT ON COLUMN reprise.groups.group_key IS 'KernelIndex''s comparisonKey.';
COMMENT ON COLUMN reprise.groups.operation IS 'What its records compute.';
COMMENT ON COLUMN reprise.groups.hardware IS 'On which product.';
COMMENT ON COLUMN reprise.groups.campaign IS 'The newest that found an order, or else the newest.';
COMMENT ON COLUMN reprise.groups.records IS 'How many of them that campaign paired.';
COMMENT ON COLUMN reprise.groups.measured_order IS 'holds, tied, reversed or unknown.';
COMMENT ON COLUMN reprise.groups.rounds IS 'How many have run on the device.';
COMMENT ON COLUMN reprise.groups.device_hash IS 'The device of the rounds, or null.';
COMMENT ON COLUMN reprise.groups.decided_at IS 'Since when the order is what it is; null if unknown.';

CREATE VIEW reprise.ranks AS
SELECT g.group_digest AS group_key, g.campaign, r.run_digest, r.run_name AS name, r.claimed_ns,
       r.claimed_rank, shown.*
  FROM group_fact g
  JOIN pairing_member m ON m.pairing_id = g.id
  JOIN record r USING (run_digest)
  LEFT JOIN LATERAL (SELECT m.measured_rank, m.ratio, m.low, m.high WHERE g.fresh) shown ON true;
COMMENT ON VIEW reprise.ranks IS 'A row for each record that is paired in a row of groups.';
COMMENT ON COLUMN reprise.ranks.group_key IS 'Its group.';
COMMENT ON COLUMN reprise.ranks.campaign IS 'As in groups.';
COMMENT ON COLUMN reprise.ranks.run_digest IS 'The record.';
COMMENT ON COLUMN reprise.ranks.name IS 'Its name.';
COMMENT ON COLUMN reprise.ranks.claimed_ns IS 'Its claim.';
COMMENT ON COLUMN reprise.ranks.claimed_rank IS 'That claim''s rank in the whole group.';
COMMENT ON COLUMN reprise.ranks.measured_rank IS 'Its rank among the paired records, or null.';
COMMENT ON COLUMN reprise.ranks.ratio IS 'Its time over that of the best claim that was measured.';
COMMENT ON COLUMN reprise.ranks.low IS 'The lower end of the ratio''s interval.';
COMMENT ON COLUMN reprise.ranks.high IS 'The upper end.';

ALTER FUNCTION grant_rights RENAME TO grant_rights_before_pairings;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_rights_before_pairings();
    REVOKE INSERT, UPDATE, DELETE ON pairing, pairing_member FROM reprise_operator;
    REVOKE UPDATE, DELETE ON pairing_job FROM reprise_operator;
    GRANT INSERT (campaign_id, group_digest) ON pairing TO reprise_operator;
    GRANT INSERT (pairing_id, run_digest, lane_id, package_id, binding, cases) ON pairing_member
       TO reprise_operator;
    GRANT UPDATE (device_hash, round, opening, through, measured_order, rounds, decided_at) ON pairing
       TO reprise_coordinator;
    GRANT UPDATE (measured_rank, ratio, low, high) ON pairing_member TO reprise_coordinator;
    GRANT INSERT ON pairing_job TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights FROM PUBLIC;
