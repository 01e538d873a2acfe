-- Evidence.

-- Apart from the catalog's manifests, which hold only what was imported.
CREATE TABLE rerun_environment (
    digest text COLLATE "C" PRIMARY KEY,
    spec jsonb NOT NULL
);

CREATE TABLE rerun (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    attempt_id bigint NOT NULL REFERENCES attempt,
    run_digest text COLLATE "C" NOT NULL REFERENCES record,
    verdict text NOT NULL CONSTRAINT known_verdict CHECK (verdict IN
        ('incomparable', 'unclean', 'incorrect', 'failed', 'match', 'slower', 'faster',
         'inconclusive')),
    reason text,
    status text NOT NULL,
    binding text NOT NULL,
    device_name text NOT NULL,
    environment_digest text COLLATE "C" NOT NULL REFERENCES rerun_environment,
    -- The one of the slot's pythons that ran a Python kernel.
    python jsonb,
    trials integer NOT NULL,
    measured_ns double precision,
    low_ns double precision,
    high_ns double precision,
    -- [[case, nanoseconds], ...]
    cases jsonb NOT NULL,
    signing_key text NOT NULL,
    envelope bytea NOT NULL,
    stored_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT one_rerun_per_record_and_attempt UNIQUE (attempt_id, run_digest)
);
CREATE INDEX ON rerun (run_digest);
-- Base64 of noise is not worth compressing.
ALTER TABLE rerun ALTER envelope SET STORAGE EXTERNAL;

CREATE TABLE rerun_void (
    rerun_id bigint PRIMARY KEY REFERENCES rerun,
    act_id bigint NOT NULL REFERENCES operator_act
);

CREATE TABLE refusal (
    worker_id bigint NOT NULL REFERENCES worker,
    -- As the worker named it, so it may not exist.
    attempt_id bigint NOT NULL,
    result_digest text NOT NULL,
    reason text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (worker_id, attempt_id, result_digest)
);

-- What the level function last made of a record's reruns. All but the leader read standing_fact.
CREATE TABLE standing (
    run_digest text COLLATE "C" PRIMARY KEY REFERENCES record,
    -- Null below verified, where the catalog decides the level.
    level text CONSTRAINT known_level CHECK (level IN ('verified', 'replicated')),
    disputed boolean NOT NULL,
    independent integer NOT NULL,
    CONSTRAINT disputed_is_not_verified CHECK (level IS NULL OR NOT disputed)
);

CREATE TABLE evidence_event (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_digest text COLLATE "C" NOT NULL REFERENCES record,
    level_before text NOT NULL,
    level_after text NOT NULL,
    disputed_before boolean NOT NULL,
    disputed_after boolean NOT NULL,
    rerun_id bigint REFERENCES rerun,
    act_id bigint REFERENCES operator_act,
    rules_version integer NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    -- With neither, the cause is an import.
    CONSTRAINT change_has_one_cause CHECK (num_nonnulls(rerun_id, act_id) <= 1)
);
CREATE INDEX ON evidence_event (run_digest);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON rerun
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON evidence_event
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON rerun_void
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON vouch
    EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON operator_act
    EXECUTE FUNCTION refuse_change();

-- What the leader has yet to look at, because reruns may have stopped counting: a record, all of a
-- worker's records or, with neither, whatever an import touched. A row is committed with its cause,
-- and deleted with the standings that follow from it.
CREATE TABLE review (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    act_id bigint REFERENCES operator_act,
    run_digest text COLLATE "C",
    worker_id bigint,
    -- True only inside the leader's turn.
    taken boolean NOT NULL DEFAULT false
);
CREATE INDEX ON review (run_digest);
CREATE INDEX review_taken ON review (run_digest) WHERE taken;

CREATE FUNCTION ask_for_review() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    IF TG_TABLE_NAME = 'rerun_void' THEN
        INSERT INTO review (act_id, run_digest)
        SELECT NEW.act_id, run_digest FROM rerun WHERE id = NEW.rerun_id;
    ELSIF TG_TABLE_NAME = 'worker' THEN
        INSERT INTO review (act_id, worker_id)
        SELECT max(id), NEW.id FROM operator_act WHERE act = 'revoke' AND subject = NEW.name;
    ELSE
        INSERT INTO review DEFAULT VALUES;
    END IF;
    NOTIFY reprise;
    RETURN NULL;
END $$;
CREATE TRIGGER needs_review AFTER INSERT ON rerun_void
    FOR EACH ROW EXECUTE FUNCTION ask_for_review();
CREATE TRIGGER needs_review AFTER UPDATE OF state ON worker
    FOR EACH ROW WHEN (NEW.state = 'revoked') EXECUTE FUNCTION ask_for_review();
CREATE TRIGGER needs_review AFTER INSERT ON manifest EXECUTE FUNCTION ask_for_review();

-- Before the first campaign an import has nothing to unsettle, and leaves no trace. That is known
-- only at its commit: a campaign may have come and run while it lasted.
CREATE FUNCTION drop_idle_review() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    DELETE FROM review WHERE id = NEW.id AND NOT EXISTS (SELECT FROM campaign);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER only_with_campaigns AFTER INSERT ON review INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.run_digest IS NULL) EXECUTE FUNCTION drop_idle_review();
