-- Invitations, the owners of workers, and workers that come and go.

-- The coordinator's public key, for tokens.
ALTER TABLE leader ADD link_key text;

CREATE TABLE owner (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL
);
CREATE UNIQUE INDEX owner_name_is_unique ON owner (lower(name));

CREATE TABLE invitation (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The public half. Only the token has the other.
    link_key text NOT NULL CONSTRAINT invitation_key_is_unique UNIQUE,
    hardware jsonb NOT NULL,
    hosts integer NOT NULL CONSTRAINT invitation_is_for_a_host CHECK (hosts > 0),
    owner_id bigint REFERENCES owner,
    invited_by text NOT NULL,
    invited_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    withdrawn_at timestamptz
);

ALTER TABLE worker ADD invitation_id bigint REFERENCES invitation,
    ADD owner_id bigint REFERENCES owner,
    -- As its last hello said. Null for a worker that runs until it is stopped.
    ADD lifetime text CONSTRAINT known_lifetime CHECK (lifetime IN ('pilot', 'rental')),
    -- When such a worker left, or has said that it will.
    ADD away_from timestamptz;
CREATE INDEX ON worker (invitation_id) WHERE invitation_id IS NOT NULL;

CREATE VIEW reprise.invitations AS
SELECT i.id, CASE WHEN withdrawn_at IS NOT NULL THEN 'withdrawn'
                  WHEN joined >= hosts THEN 'spent'
                  WHEN expires_at <= now() THEN 'expired'
                  ELSE 'open' END AS state,
       hardware, hosts, joined, o.name AS owner, invited_by, invited_at, expires_at
  FROM invitation i
  LEFT JOIN owner o ON o.id = i.owner_id
 CROSS JOIN LATERAL (SELECT count(*) AS joined FROM worker WHERE invitation_id = i.id) w;
COMMENT ON VIEW reprise.invitations IS 'The invitations, without their tokens.';
COMMENT ON COLUMN reprise.invitations.id IS 'Its number.';
COMMENT ON COLUMN reprise.invitations.state IS 'open, spent, expired or withdrawn.';
COMMENT ON COLUMN reprise.invitations.hardware IS 'What its workers are approved for.';
COMMENT ON COLUMN reprise.invitations.hosts IS 'How many may join with it.';
COMMENT ON COLUMN reprise.invitations.joined IS 'How many have.';
COMMENT ON COLUMN reprise.invitations.owner IS 'The owner of its workers, or null.';
COMMENT ON COLUMN reprise.invitations.invited_by IS 'Who made it.';
COMMENT ON COLUMN reprise.invitations.invited_at IS 'When.';
COMMENT ON COLUMN reprise.invitations.expires_at IS 'From when it admits no host.';

CREATE FUNCTION device_names_of(hardware jsonb) RETURNS jsonb LANGUAGE sql STABLE
    RETURN hardware || coalesce((SELECT jsonb_agg(device_name) FROM product_device
                                  WHERE hardware ? product), '[]');

-- When the leader last marked who is present. It stands for all the workers that are connected, since
-- every history reads their rows, and an old snapshot would keep each version of those.
ALTER TABLE leader ADD presence_at timestamptz;
UPDATE leader SET presence_at = (SELECT max(last_seen_at) FROM worker WHERE connected);

CREATE OR REPLACE VIEW worker_fact AS
SELECT id, name, link_key, signing_key, hardware, state, approved_by, approved_at, host_hash,
       software, session, resumes, connected,
       CASE WHEN connected THEN (SELECT presence_at FROM leader) ELSE last_seen_at END AS last_seen_at,
       w.hardware || coalesce((SELECT jsonb_agg(p.device_name) FROM product_device p
                                WHERE w.hardware ? p.product), '[]') AS device_names,
       w.state IN ('approved', 'draining') AND w.connected AND
           (SELECT presence_at FROM leader) > now() - interval '30 s' AS online,
       boot_hash, twin_seen_at, unsandboxed, invitation_id, owner_id, lifetime,
       session IS NULL OR coalesce(away_from <= now(), false) AS excused
  FROM worker w;

CREATE OR REPLACE VIEW reprise.workers AS
SELECT name, state, online, hardware,
       (SELECT count(*) FROM slot s WHERE s.worker_id = w.id) AS slots,
       software, signing_key, approved_by, approved_at, last_seen_at,
       coalesce(twin_seen_at > now() - interval '30 s', false) AS has_twin, twin_seen_at,
       invitation_id, (SELECT name FROM owner WHERE id = w.owner_id) AS owner, lifetime,
       unsandboxed
  FROM worker_fact w;
COMMENT ON COLUMN reprise.workers.invitation_id IS 'The invitation that it joined with, or null.';
COMMENT ON COLUMN reprise.workers.owner IS 'Workers of one owner do not replicate each other.';
COMMENT ON COLUMN reprise.workers.unsandboxed IS 'Its reruns count even without a sandbox.';
COMMENT ON COLUMN reprise.workers.lifetime IS 'pilot, rental, or null if it runs until stopped.';

-- The only way in which the leader can add a worker. Returns why it did not, or null.
CREATE FUNCTION enrol(invited bigint, asked_name text, own_link_key text, own_signing_key text,
                      devices jsonb) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
DECLARE
    i invitation;
    known worker;
    standing text;
    given_name text := asked_name;
BEGIN
    -- Whoever waited for this lock counts the hosts anew, in the statements below.
    SELECT * INTO STRICT i FROM invitation WHERE id = invited FOR NO KEY UPDATE;
    SELECT * INTO known FROM worker
     WHERE id IN (SELECT worker_id FROM worker_key
                   WHERE link_key = own_link_key OR signing_key = own_signing_key);
    IF (known.link_key, known.signing_key) = (own_link_key, own_signing_key)
       AND known.state IN ('approved', 'draining') THEN
        RETURN NULL;
    END IF;

    SELECT state INTO standing FROM reprise.invitations WHERE id = invited;
    IF standing = 'withdrawn' THEN
        RETURN format('invitation %s was withdrawn', i.id);
    ELSIF standing = 'spent' THEN
        RETURN format('invitation %s is spent: it was for %s', i.id,
                      CASE i.hosts WHEN 1 THEN 'one host, which has joined'
                                   ELSE i.hosts || ' hosts, which have joined' END);
    ELSIF standing = 'expired' THEN
        RETURN format('invitation %s expired at %s UTC', i.id,
                      to_char(i.expires_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI'));
    ELSIF known.id IS NOT NULL OR EXISTS (SELECT FROM invitation WHERE link_key = own_link_key) THEN
        RETURN 'the keys in this folder have served before, and cannot again; give another --dir';
    ELSIF NOT device_names_of(i.hardware) ?| ARRAY(SELECT jsonb_array_elements_text(devices)) THEN
        RETURN format('invitation %s is for %s, and this host has %s', i.id,
                      (SELECT string_agg(n, ', ') FROM jsonb_array_elements_text(i.hardware) n),
                      (SELECT string_agg(n, ', ') FROM jsonb_array_elements_text(devices) n));
    END IF;

    -- Rented hosts are often named alike.
    IF EXISTS (SELECT FROM worker WHERE name = asked_name) THEN
        given_name := left(asked_name, 55) || '-' || left(own_signing_key, 8);
    END IF;
    BEGIN
        INSERT INTO worker (name, link_key, signing_key, hardware, approved_by, invitation_id, owner_id)
        VALUES (given_name, own_link_key, own_signing_key, i.hardware, i.invited_by, i.id, i.owner_id);
    EXCEPTION WHEN unique_violation THEN
        RETURN format('another worker has the name %s; give another --name', given_name);
    END;
    INSERT INTO operator_act (act, subject, detail, actor)
    VALUES ('enrol', given_name, 'invitation ' || i.id, i.invited_by);
    NOTIFY reprise;
    RETURN NULL;
END $$;

-- The only way in which the leader can take a worker out: a rental that asks for it, and any that
-- could not ask and has been gone for an hour. The hour is one in which this leader was there to
-- take its spool. `asking` may be null.
CREATE FUNCTION retire_rentals(asking bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    WITH retired AS (
        UPDATE worker SET state = 'retired'
         WHERE invitation_id IS NOT NULL AND state IN ('approved', 'draining')
           AND (id = asking OR lifetime = 'rental' AND NOT connected
                               AND greatest(away_from, last_seen_at, (SELECT backend_start FROM leader))
                                       < now() - interval '1 h')
        RETURNING name, approved_by
    )
    INSERT INTO operator_act (act, subject, reason, actor)
    SELECT 'retire', name, 'its rental ended', approved_by FROM retired;
    IF FOUND THEN
        NOTIFY reprise;
    END IF;
END $$;

-- level_derive(). To level_of(), the workers of one owner are one.
CREATE OR REPLACE FUNCTION level_now(digest text) RETURNS text LANGUAGE plpgsql
    STABLE SET search_path = reprise_data, pg_temp SET jit = off
    SET plan_cache_mode = force_generic_plan AS $$
BEGIN RETURN (
    WITH reruns AS MATERIALIZED (
        SELECT verdict, (SELECT coalesce(-owner_id, id) FROM worker WHERE id = worker_id) AS worker,
               host_hash, boot_hash, device_hash, counted, refused,
               set_aside = 'sandbox_refusal' AND NOT unproven AS excused
          FROM rerun_vote WHERE run_digest = digest COLLATE "C")
    SELECT CASE WHEN level = 'disputed' OR NOT EXISTS (
                     SELECT FROM reruns WHERE excused OR counted AND verdict <> 'match') THEN level
                WHEN NOT EXISTS (SELECT FROM reruns WHERE excused AND verdict = 'incorrect')
                THEN (SELECT nullif(level_of(array_agg(verdict), array_agg(worker), array_agg(host_hash),
                                             array_agg(boot_hash), array_agg(device_hash)), 'disputed')
                        FROM reruns WHERE counted AND NOT refused) END
      FROM (SELECT level_of(array_agg(verdict), array_agg(worker), array_agg(host_hash),
                            array_agg(boot_hash), array_agg(device_hash)) AS level
              FROM reruns WHERE counted OFFSET 0) votes);
END $$;

ALTER FUNCTION grant_rights RENAME TO grant_rights_before_invitations;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_rights_before_invitations();
    REVOKE UPDATE, DELETE ON owner, invitation FROM reprise_operator;
    GRANT UPDATE (withdrawn_at) ON invitation TO reprise_operator;
    GRANT UPDATE (lifetime, away_from) ON worker TO reprise_coordinator;
    GRANT EXECUTE ON FUNCTION enrol, retire_rentals TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights, enrol, retire_rentals FROM PUBLIC;
