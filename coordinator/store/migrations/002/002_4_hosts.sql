-- One machine is one host, and one key is one worker.

-- The salted id of the kernel's boot, as the rerun signs it and as the worker last said. Null for a
-- worker that tells none.
ALTER TABLE rerun ADD boot_hash text;
ALTER TABLE worker ADD boot_hash text;

-- When a second process with the worker's keys was last turned away.
ALTER TABLE worker ADD twin_seen_at timestamptz;

CREATE OR REPLACE VIEW worker_fact AS
SELECT id, name, link_key, signing_key, hardware, state, approved_by, approved_at, host_hash,
       software, session, resumes, connected, last_seen_at,
       w.hardware || coalesce((SELECT jsonb_agg(p.device_name) FROM product_device p
                                WHERE w.hardware ? p.product), '[]') AS device_names,
       w.state IN ('approved', 'draining') AND w.connected AND
           w.last_seen_at > now() - interval '30 s' AS online,
       boot_hash, twin_seen_at, unsandboxed
  FROM worker w;

CREATE OR REPLACE VIEW reprise.workers AS
SELECT name, state, online, hardware,
       (SELECT count(*) FROM slot s WHERE s.worker_id = w.id) AS slots,
       software, signing_key, approved_by, approved_at, last_seen_at,
       coalesce(twin_seen_at > now() - interval '30 s', false) AS has_twin, twin_seen_at
  FROM worker_fact w;
COMMENT ON COLUMN reprise.workers.has_twin IS
    'Whether a second process with its keys is being turned away.';
COMMENT ON COLUMN reprise.workers.twin_seen_at IS 'When one last was, or null.';

-- witness_share_host(). Either boot may be null.
CREATE FUNCTION share_host(host text, boot text, other_host text, other_boot text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN (host = other_host OR boot = other_boot) IS TRUE;

-- Workers are upgraded first, so some reruns that are stored already have signed a boot.
CREATE FUNCTION signed_boot(envelope bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    payload text;
BEGIN
    payload := convert_from(decode(convert_from(envelope, 'UTF8')::json ->> 'payload', 'base64'), 'UTF8');
    RETURN CASE WHEN strpos(payload, '"boot"') > 0 THEN payload::json #>> '{predicate,boot}' END;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;
ALTER TABLE rerun DISABLE TRIGGER append_only;
WITH signed AS MATERIALIZED (SELECT id, signed_boot(envelope) AS boot FROM rerun),
     filled AS (UPDATE rerun r SET boot_hash = boot FROM signed s
                 WHERE r.id = s.id AND boot IS NOT NULL RETURNING run_digest)
INSERT INTO review (run_digest)
SELECT run_digest FROM standing WHERE level = 'replicated' AND run_digest IN (TABLE filled);
ALTER TABLE rerun ENABLE TRIGGER append_only;
DROP FUNCTION signed_boot;
