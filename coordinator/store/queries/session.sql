-- name: begin
BEGIN ISOLATION LEVEL READ COMMITTED;

-- name: begin_snapshot
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;

-- name: commit
COMMIT;

-- name: rollback
ROLLBACK;

-- name: session_setup
-- An acknowledged result must be durable, whatever the server's default. The server must also
-- notice a client that has vanished, and free its locks.
SELECT set_config('search_path', 'reprise_data', false),
       set_config('jit', 'off', false),
       set_config('timezone', 'GMT', false), -- Unlike UTC, it needs no tzdata.
       set_config('bytea_output', 'hex', false),
       set_config('extra_float_digits', '1', false),
       set_config('client_min_messages', 'warning', false),
       set_config('tcp_keepalives_idle', '5', false),
       set_config('tcp_keepalives_interval', '2', false),
       set_config('tcp_keepalives_count', '3', false),
       CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
            THEN set_config('synchronous_commit', 'on', false) END;

-- name: schema_exists
SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'reprise_data') AS exists,
       current_setting('server_encoding') AS encoding;

-- name: schema_version
SELECT coalesce(max(version), 0) AS version FROM migration;

-- name: writers_lock
-- Migrations, imports and approvals take turns.
SELECT pg_advisory_xact_lock(hashtext('reprise'));

-- name: migration_exclude_leader
-- No row back means that a coordinator leads. The lock on the row keeps a standby from leading
-- until the migration ends, and the new epoch fences a frozen leader.
UPDATE leader SET epoch = epoch + 1, backend_pid = NULL
 WHERE only_row IN (
       SELECT only_row FROM leader l
        WHERE abs(extract(epoch FROM clock_timestamp() - l.renewed_at)) > 5
           OR NOT EXISTS (SELECT FROM pg_stat_activity a WHERE a.pid = l.backend_pid)
          FOR UPDATE SKIP LOCKED)
RETURNING epoch;

-- name: migration_stage
-- A pipeline takes one statement at a time, so a migration's text travels as a setting.
SELECT set_config('reprise.migration', $1, true) IS NOT NULL;

-- name: migration_run
DO $$ BEGIN EXECUTE current_setting('reprise.migration'); END $$;

-- name: migration_record
INSERT INTO migration (version) VALUES ($1);

-- name: rights_grant
SELECT grant_rights();

-- name: listen
LISTEN reprise;

-- name: notify
NOTIFY reprise;

-- name: notify_jobs
-- This spares the leader a look at workers, reviews and doubts before it deals the jobs.
NOTIFY reprise, 'jobs';

-- name: local_database_exists
SELECT FROM pg_database WHERE datname = 'reprise';

-- name: local_database_create
CREATE DATABASE reprise;
