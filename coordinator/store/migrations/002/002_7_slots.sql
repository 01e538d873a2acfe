-- A slot with the trust in its device, and the doubt that keeps it from work.

-- The live attempts are read once, into a map from each slot to its oldest: of equal keys the last
-- one stays. A look-up for each slot would read its worker's past attempts too.
CREATE OR REPLACE VIEW reprise.slots AS
WITH live AS MATERIALIZED (
    SELECT jsonb_object_agg(worker_id || '/' || slot_index, ARRAY[id, job_id] ORDER BY id DESC) AS map
      FROM attempt WHERE state <> 'ended'
)
SELECT w.name AS worker, s.slot_index AS slot, s.info ->> 'kind' AS kind, d.device_name,
       (s.info #>> '{clocks,sm_mhz}')::integer AS locked_sm_mhz,
       (s.info #>> '{clocks,memory_mhz}')::integer AS locked_memory_mhz,
       CASE WHEN NOT w.online THEN 'offline'
            WHEN a.id IS NOT NULL THEN 'busy'
            WHEN NOT w.device_names ? d.device_name OR lacks_sandbox(s.info, w.unsandboxed)
                 THEN 'unapproved'
            WHEN s.stopping THEN 'stopping'
            WHEN s.quarantine_reason IS NOT NULL THEN 'quarantined'
            WHEN o.id IS NOT NULL THEN 'doubted'
            ELSE 'idle' END AS state,
       a.job_id, a.id AS attempt_id,
       CASE WHEN lacks_sandbox(s.info, w.unsandboxed) THEN 'it has no sandbox'
            ELSE s.quarantine_reason END AS reason,
       s.device_hash, v.trust, v.bias, coalesce(v.compared, 0) AS compared, o.id AS doubt_id
  FROM slot s
  JOIN worker_fact w ON w.id = s.worker_id
  LEFT JOIN device v ON v.hash = s.device_hash
 CROSS JOIN LATERAL (SELECT s.info #>> '{environment,spec,hardware,product}' AS device_name) d
 CROSS JOIN LATERAL (SELECT min(id) AS id FROM open_doubt
                      WHERE key = s.device_hash COLLATE "C" OR worker_id = s.worker_id) o
 CROSS JOIN LATERAL (
       SELECT (held ->> 0)::bigint AS id, (held ->> 1)::bigint AS job_id
         FROM jsonb_extract_path((SELECT map FROM live), s.worker_id || '/' || s.slot_index) held) a;
COMMENT ON COLUMN reprise.slots.state IS
    'idle, busy, offline, stopping, quarantined, doubted or unapproved.';
COMMENT ON COLUMN reprise.slots.device_hash IS 'Its device''s salted id.';
COMMENT ON COLUMN reprise.slots.trust IS 'As in devices; null until the device has had a job.';
COMMENT ON COLUMN reprise.slots.bias IS 'As in devices.';
COMMENT ON COLUMN reprise.slots.compared IS 'As in devices.';
COMMENT ON COLUMN reprise.slots.doubt_id IS 'The doubt on its device or its worker, or null.';
