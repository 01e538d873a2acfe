-- The fleet.

CREATE TABLE fleet (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT one_fleet CHECK (only_row),
    salt text NOT NULL DEFAULT replace(gen_random_uuid()::text, '-', '')
);
INSERT INTO fleet DEFAULT VALUES;

CREATE TABLE leader (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT one_leader CHECK (only_row),
    epoch bigint NOT NULL DEFAULT 0,
    backend_pid integer,
    backend_start timestamptz,
    renewed_at timestamptz,
    -- New attempts are numbered above this. An operator raises it after a restore.
    attempt_floor bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO leader DEFAULT VALUES;

CREATE TABLE worker (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL CONSTRAINT worker_name_is_unique UNIQUE,
    link_key text NOT NULL CONSTRAINT link_key_is_unique UNIQUE,
    signing_key text NOT NULL CONSTRAINT signing_key_is_unique UNIQUE,
    -- The products and device names that it is approved for.
    hardware jsonb NOT NULL,
    state text NOT NULL DEFAULT 'approved' CONSTRAINT known_worker_state
        CHECK (state IN ('approved', 'draining', 'retired', 'revoked')),
    approved_by text NOT NULL,
    approved_at timestamptz NOT NULL DEFAULT now(),
    host_hash text,
    software text,
    session text,
    -- How often an operator has resumed it. The worker lifts its quarantines when this grows.
    resumes integer NOT NULL DEFAULT 0,
    connected boolean NOT NULL DEFAULT false,
    last_seen_at timestamptz
);

-- Every pair of keys that a worker has had. No key is taken twice, so that a witness cannot come
-- back under another name.
CREATE TABLE worker_key (
    worker_id bigint NOT NULL REFERENCES worker,
    link_key text NOT NULL CONSTRAINT link_key_is_new UNIQUE,
    signing_key text CONSTRAINT signing_key_is_new PRIMARY KEY,
    since timestamptz NOT NULL DEFAULT now()
);

CREATE FUNCTION remember_keys() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    INSERT INTO worker_key VALUES (NEW.id, NEW.link_key, NEW.signing_key);
    RETURN NULL;
END $$;
CREATE TRIGGER keys_are_remembered AFTER INSERT OR UPDATE OF link_key, signing_key ON worker
    FOR EACH ROW EXECUTE FUNCTION remember_keys();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON worker_key
    EXECUTE FUNCTION refuse_change();

CREATE FUNCTION refuse_return() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the worker % is revoked for good', OLD.name;
END $$;
CREATE TRIGGER revoked_for_good BEFORE UPDATE OF state ON worker
    FOR EACH ROW WHEN (OLD.state = 'revoked') EXECUTE FUNCTION refuse_return();

CREATE TABLE slot (
    worker_id bigint NOT NULL REFERENCES worker,
    slot_index integer NOT NULL,
    info jsonb NOT NULL,
    device_hash text NOT NULL,
    quarantine_reason text,
    -- It is out of service because its worker is stopping.
    stopping boolean NOT NULL DEFAULT false,
    PRIMARY KEY (worker_id, slot_index)
);

CREATE TABLE operator_act (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    act text NOT NULL,
    subject text NOT NULL,
    reason text,
    -- The actor is the command's own word, and the database user is the server's.
    actor text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    database_user text NOT NULL DEFAULT session_user,
    detail text
);
CREATE INDEX ON operator_act (subject);
