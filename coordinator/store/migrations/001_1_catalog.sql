-- The catalog. It holds no serial number and no time of arrival, so that the order of imports
-- leaves no trace. A record may name manifests that arrive later, or never.

CREATE TABLE manifest (
    digest text COLLATE "C" PRIMARY KEY,
    kind text NOT NULL,
    spec jsonb NOT NULL,
    metadata jsonb NOT NULL
);

CREATE TABLE record (
    run_digest text COLLATE "C" PRIMARY KEY REFERENCES manifest,
    source text COLLATE "C",
    status text NOT NULL,
    claimed_ns double precision CONSTRAINT claim_is_positive CHECK (claimed_ns > 0),
    observed_at timestamptz NOT NULL,
    has_raw_evidence boolean NOT NULL,
    implementation_digest text COLLATE "C" NOT NULL,
    workload_digest text COLLATE "C" NOT NULL,
    protocol_digest text COLLATE "C" NOT NULL,
    environment_digest text COLLATE "C" NOT NULL,
    -- From its manifest, which a plan is thus spared. Only the first two can change there.
    run_name text NOT NULL,
    run_title text,
    run_benchmark text,
    is_rerun boolean NOT NULL
);

CREATE FUNCTION rename_record() RETURNS trigger LANGUAGE plpgsql
    SET search_path = reprise_data, pg_temp AS $$
BEGIN
    UPDATE record SET run_name = NEW.metadata ->> 'name', run_title = NEW.metadata ->> 'title'
     WHERE run_digest = NEW.digest;
    RETURN NULL;
END $$;
CREATE TRIGGER names_its_record AFTER UPDATE OF metadata ON manifest
    FOR EACH ROW WHEN (NEW.kind = 'BenchmarkRun') EXECUTE FUNCTION rename_record();

-- What binding needs of each ImplementationRevision. A digest fixes its spec, and so this row.
CREATE TABLE implementation (
    digest text COLLATE "C" PRIMARY KEY REFERENCES manifest,
    has_source boolean NOT NULL,
    source_digest text COLLATE "C",
    symbol text,
    interface text,
    commit text,
    tree_digest text COLLATE "C",
    build_command text
);
CREATE INDEX ON implementation (source_digest);

CREATE FUNCTION note_implementation() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    INSERT INTO implementation
    VALUES (NEW.digest,
            coalesce(NEW.spec ? 'source' OR NEW.spec -> 'projectRevision' ? 'repository', false),
            NEW.spec #>> '{source,contentDigest}', NEW.spec #>> '{callable,symbol}',
            NEW.spec #>> '{callable,interface}', NEW.spec #>> '{projectRevision,commit}',
            NEW.spec #>> '{projectRevision,treeDigest}',
            NEW.spec #>> '{buildVariants,0,install,command}');
    RETURN NULL;
END $$;
REVOKE EXECUTE ON FUNCTION note_implementation FROM PUBLIC;
CREATE TRIGGER has_its_row AFTER INSERT ON manifest
    FOR EACH ROW WHEN (NEW.kind = 'ImplementationRevision') EXECUTE FUNCTION note_implementation();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON implementation
    EXECUTE FUNCTION refuse_change();

-- Every manifest name and KernelIndex run id under which a record has been seen.
CREATE TABLE record_alias (
    alias text COLLATE "C" NOT NULL,
    run_digest text COLLATE "C" NOT NULL REFERENCES record,
    is_id boolean NOT NULL,
    PRIMARY KEY (alias, run_digest, is_id)
);
CREATE INDEX ON record_alias (run_digest) WHERE is_id;

CREATE TABLE withdrawal (
    kernelindex_id text COLLATE "C" NOT NULL,
    reason text NOT NULL CONSTRAINT known_reason CHECK (reason IN ('retracted', 'superseded')),
    PRIMARY KEY (kernelindex_id, reason)
);

CREATE TABLE product_device (
    product text NOT NULL,
    device_name text NOT NULL,
    PRIMARY KEY (product, device_name)
);

INSERT INTO product_device VALUES
    ('NVIDIA B200', 'NVIDIA B200'),
    ('NVIDIA GB200', 'NVIDIA GB200'),
    ('NVIDIA H200', 'NVIDIA H200'),
    ('NVIDIA H100', 'NVIDIA H100 80GB HBM3'),
    ('NVIDIA A100', 'NVIDIA A100-SXM4-80GB'),
    ('NVIDIA L4', 'NVIDIA L4');

-- Packages.

-- The parts of packages, and fetched sources.
CREATE TABLE blob (
    digest text COLLATE "C" PRIMARY KEY,
    content bytea NOT NULL,
    CONSTRAINT blob_has_its_digest CHECK (digest = 'sha256:' || encode(sha256(content), 'hex'))
);
-- Not compressed, so that one chunk can be read without the rest.
ALTER TABLE blob ALTER content SET STORAGE EXTERNAL;

CREATE TABLE package (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    problem_digest text COLLATE "C" NOT NULL REFERENCES blob,
    solution_digest text COLLATE "C" NOT NULL REFERENCES blob,
    entry_digest text COLLATE "C" NOT NULL,
    symbol text NOT NULL,
    -- What Reprise's own records pin besides. A solution of one file has no tree_digest.
    tree_digest text COLLATE "C",
    build_command text NOT NULL,
    -- What planning needs of its files: the solution's name, and the traits of candidate.h.
    solution_name text NOT NULL,
    spec json NOT NULL,
    -- The commits in which all of the solution's files have been seen.
    commits jsonb NOT NULL,
    -- Its problem has been seen to differ from what its checkout has committed.
    edited boolean NOT NULL DEFAULT false,
    added_by text NOT NULL,
    added_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT package_is_unique UNIQUE (problem_digest, solution_digest)
);
CREATE INDEX ON package (entry_digest);

-- A record's task as it was on the record's date, by the history of a checkout. The problem is
-- stored only if a package has it.
CREATE TABLE dated_problem (
    run_digest text COLLATE "C" PRIMARY KEY REFERENCES record,
    problem_digest text COLLATE "C" NOT NULL,
    commit text NOT NULL
);

CREATE TABLE vouch (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_digest text COLLATE "C" NOT NULL REFERENCES record,
    package_id bigint NOT NULL REFERENCES package,
    statement text NOT NULL CONSTRAINT vouch_says_something CHECK (statement ~ '\S'),
    vouched_by text NOT NULL,
    vouched_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON vouch (run_digest);

-- Only a table's owner may ANALYZE it, and an import is an operator's.
CREATE FUNCTION analyze_catalog() RETURNS void LANGUAGE sql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp
    AS 'ANALYZE manifest, record, record_alias, implementation';
