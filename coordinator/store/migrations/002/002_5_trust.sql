-- The facts of the second rules of evidence: trust in devices, and doubts.

-- problem_key()
CREATE FUNCTION problem_key(problem text, profile text, product text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN 'sha256:' || encode(sha256(convert_to(problem || ' ' || profile || ' ' || product, 'UTF8')), 'hex');

CREATE FUNCTION problem_key(j job) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT problem_key((SELECT problem_digest FROM package WHERE id = j.package_id), profile_digest,
                       need ->> 'product')
      FROM lane WHERE id = j.lane_id
$$;

-- `other_software`: it ran under other library versions than the record's. For earlier reruns,
-- `reprise migrate` works that out. `band` is its profile's. `refused` is as it was signed.
ALTER TABLE rerun ADD problem_key text COLLATE "C", ADD band double precision,
                  ADD other_software boolean NOT NULL DEFAULT false,
                  ADD refused boolean NOT NULL DEFAULT false;
ALTER TABLE rerun DISABLE TRIGGER append_only;
UPDATE rerun r SET problem_key = problem_key(j), band = (p.document ->> 'band')::float8
  FROM attempt a
  JOIN job j ON j.id = a.job_id
  JOIN lane l ON l.id = j.lane_id
  JOIN profile p ON p.digest = l.profile_digest
 WHERE a.id = r.attempt_id;
ALTER TABLE rerun ENABLE TRIGGER append_only;
CREATE INDEX ON rerun (problem_key, id);

CREATE FUNCTION mark_other_software(reruns bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    ALTER TABLE rerun DISABLE TRIGGER append_only;
    UPDATE rerun SET other_software = true WHERE id = ANY (reruns);
    ALTER TABLE rerun ENABLE TRIGGER append_only;
END $$;

-- Each device that has had a job. `proof` has the reruns on which its trust rests. `bias` is its time
-- over the others', less 1, on the last `compared` records that they share.
CREATE TABLE device (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash text NOT NULL CONSTRAINT device_is_unique UNIQUE,
    name text NOT NULL,
    first_attempt bigint NOT NULL DEFAULT 0,
    measured boolean NOT NULL DEFAULT false,
    trust text NOT NULL CONSTRAINT known_trust
        CHECK (trust IN ('unproven', 'lone', 'earlier', 'agreed', 'claims')),
    proof bigint[] NOT NULL DEFAULT '{}',
    compared integer NOT NULL DEFAULT 0,
    bias double precision
) WITH (fillfactor = 50);
CREATE TRIGGER keys_stay BEFORE DELETE OR TRUNCATE OR UPDATE OF hash, first_attempt ON device
    EXECUTE FUNCTION refuse_removal();
CREATE TRIGGER proven_for_good BEFORE UPDATE ON device
    FOR EACH ROW WHEN (OLD.trust <> 'unproven' AND NEW.trust = 'unproven')
    EXECUTE FUNCTION refuse_change();

INSERT INTO device (hash, name, first_attempt, measured, trust)
SELECT device_hash, min(device_name), min(attempt_id),
       bool_or(verdict IN ('match', 'slower', 'faster', 'inconclusive')), 'earlier'
  FROM rerun_fact GROUP BY 1 ORDER BY 3;

-- An index for inquiries: when the attempt came in, the record could be compared between this device
-- and another.
CREATE TABLE comparison (
    device_hash text COLLATE "C" NOT NULL,
    worker_id bigint NOT NULL,
    attempt_id bigint NOT NULL,
    run_digest text COLLATE "C" NOT NULL
);
CREATE INDEX ON comparison (device_hash, attempt_id);
CREATE INDEX ON comparison (worker_id, attempt_id);

-- A question that one turn of the leader leaves to the next; see `struct inquiry`.
CREATE TABLE inquiry (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    key text COLLATE "C" NOT NULL,
    worker_id bigint NOT NULL,
    campaign_id bigint NOT NULL,
    stranded boolean NOT NULL
);

-- `key` is a device's hash or a problem_key(). With a package, a problem is in doubt only with that.
CREATE TABLE doubt (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CONSTRAINT known_doubt CHECK (kind IN ('device', 'worker', 'problem')),
    cause text NOT NULL CONSTRAINT known_cause
        CHECK (cause IN ('slower', 'faster', 'incorrect', 'failed')),
    key text COLLATE "C",
    worker_id bigint REFERENCES worker,
    package_id bigint REFERENCES package,
    reason text NOT NULL,
    reruns bigint[] NOT NULL CONSTRAINT doubt_is_shown CHECK (cardinality(reruns) > 0),
    raised_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT doubt_has_one_subject
        CHECK ((kind = 'worker') = (worker_id IS NOT NULL) AND (kind = 'worker') = (key IS NULL))
);
CREATE INDEX ON doubt (key);
CREATE INDEX ON doubt (worker_id);

CREATE TABLE doubt_lift (
    doubt_id bigint PRIMARY KEY REFERENCES doubt,
    act_id bigint NOT NULL REFERENCES operator_act,
    after_rerun bigint NOT NULL
);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON doubt
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON doubt_lift
    EXECUTE FUNCTION refuse_change();

CREATE VIEW open_doubt AS
SELECT * FROM doubt d WHERE (SELECT true FROM doubt_lift WHERE doubt_id = d.id) IS NULL;

-- A review with a cause lets the record's campaigns go on by themselves. An event has one if neither
-- a rerun nor an act caused it.
ALTER TABLE review ADD cause text;
ALTER TABLE evidence_event ADD cause text;

CREATE FUNCTION device_records(device_hash text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT r.run_digest
      FROM attempt a, LATERAL (SELECT run_digest FROM rerun WHERE attempt_id = a.id OFFSET 0) r
     WHERE a.id >= (SELECT first_attempt FROM device WHERE hash = $1 COLLATE "default")
       AND a.device_hash = $1
$$;

-- The records whose levels or outcomes may depend on it.
CREATE FUNCTION doubt_records(d doubt) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT * FROM device_records(d.key) WHERE d.kind = 'device'
     UNION
    SELECT r.run_digest FROM attempt a JOIN rerun r ON r.attempt_id = a.id
     WHERE a.worker_id = d.worker_id AND r.verdict = 'failed'
     UNION
    SELECT run_digest FROM rerun WHERE problem_key = d.key
$$;

CREATE FUNCTION review_doubt() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    IF TG_TABLE_NAME = 'doubt' THEN
        INSERT INTO review (run_digest, cause) SELECT doubt_records(NEW), 'doubt';
    ELSE
        INSERT INTO review (act_id, run_digest, cause)
        SELECT NEW.act_id, run_digest, 'lift'
          FROM doubt d, LATERAL (
               SELECT * FROM doubt_records(d) run_digest
                UNION
               SELECT run_digest FROM campaign_record c
                WHERE outcome = 'doubted'
                  AND (SELECT problem_key(j) FROM job j WHERE id = c.job_id) = d.key) touched
         WHERE d.id = NEW.doubt_id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER needs_review AFTER INSERT ON doubt FOR EACH ROW EXECUTE FUNCTION review_doubt();
CREATE TRIGGER needs_review AFTER INSERT ON doubt_lift FOR EACH ROW EXECUTE FUNCTION review_doubt();

ALTER TABLE campaign_record DROP CONSTRAINT known_record_outcome,
    ADD CONSTRAINT known_record_outcome CHECK (outcome IN
        ('target', 'vetoed', 'refuted', 'failed', 'exhausted', 'withdrawn', 'contradicted',
         'abandoned', 'blocked', 'reopened', 'removed', 'doubted', 'unproven', 'other_software',
         'sandbox_refusal'));

-- A lane's `unlike` now has all of its `struct lane_route`: also a `purpose`, and a probe's `probed`.

ALTER FUNCTION grant_rights RENAME TO grant_rights_before_trust;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_rights_before_trust();
    REVOKE INSERT, UPDATE, DELETE ON device, comparison, inquiry, doubt FROM reprise_operator;
    REVOKE UPDATE, DELETE ON doubt_lift FROM reprise_operator;
    GRANT INSERT ON device, comparison, inquiry, doubt TO reprise_coordinator;
    GRANT UPDATE (measured, trust, proof, compared, bias) ON device TO reprise_coordinator;
    GRANT DELETE ON inquiry TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights, review_doubt, mark_other_software FROM PUBLIC;
