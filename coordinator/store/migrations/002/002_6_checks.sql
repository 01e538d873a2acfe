-- The jobs that check a device: spot checks and probes. No campaign_record refers to them.

CREATE VIEW probe_job AS
SELECT j.id, j.state, l.campaign_id, l.unlike ->> 'probed' AS device_hash
  FROM lane l, LATERAL (SELECT id, state FROM job WHERE lane_id = l.id OFFSET 0) j
 WHERE l.unlike ? 'probed';
CREATE INDEX lane_probes ON lane ((unlike ->> 'probed')) WHERE unlike ? 'probed';

-- What other devices of its name have lately measured, and this one has not been given; as
-- `struct probe`, the cheapest first.
CREATE FUNCTION probes_for(the_device text) RETURNS json LANGUAGE plpgsql STABLE SET jit = off AS $$
DECLARE
    the_name text := (SELECT name FROM device WHERE hash = the_device COLLATE "default");
    given text[] := ARRAY(
        SELECT r.run_digest FROM probe_job p JOIN job_record r ON r.job_id = p.id
         WHERE p.device_hash = the_device COLLATE "default" AND p.state = 'abandoned'
         UNION SELECT device_records(the_device));
BEGIN
    IF NOT EXISTS (SELECT FROM device WHERE name = the_name AND hash <> the_device AND measured) THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT json_agg(json_build_object('job', r.job_id, 'record', r.run_digest,
                                          'device', r.device_hash, 'need', l.need)
                        ORDER BY (a.ended_at - coalesce(a.started_at, a.leased_at)) /
                                 jsonb_array_length(a.run_digests), r.id)
          FROM (SELECT e.* FROM (SELECT id FROM rerun
                                  WHERE device_name = the_name AND run_digest <> ALL (given)
                                    AND verdict IN ('match', 'slower', 'faster', 'inconclusive')
                                  ORDER BY id DESC OFFSET 0) newest,
                           LATERAL (SELECT id, job_id, attempt_id, run_digest, device_hash, valid, doubt_id
                                      FROM rerun_alone WHERE id = newest.id OFFSET 0) e
                 WHERE e.valid AND e.doubt_id IS NULL
                   AND NOT (SELECT withdrawn FROM record_state WHERE run_digest = e.run_digest)
                 LIMIT 256) r
          JOIN attempt a ON a.id = r.attempt_id
          JOIN lane l ON l.id = (SELECT lane_id FROM job WHERE id = r.job_id));
END $$;

CREATE FUNCTION add_check(campaign bigint, like_job bigint, route jsonb, records text[]) RETURNS void
    LANGUAGE plpgsql AS $$
DECLARE
    old record;
BEGIN
    SELECT j.package_id, l.profile_digest, l.need INTO old
      FROM job j JOIN lane l ON l.id = j.lane_id WHERE j.id = like_job;
    INSERT INTO lane (campaign_id, profile_digest, need, unlike)
    VALUES (campaign, old.profile_digest, old.need, route) ON CONFLICT DO NOTHING;
    PERFORM add_jobs(ARRAY(SELECT id FROM lane
                            WHERE (campaign_id, profile_digest) = (campaign, old.profile_digest)
                              AND md5(need::text) = md5(old.need::text)
                              AND md5(unlike::text) = md5(route::text)),
                     ARRAY[old.package_id], NULL, ARRAY[like_job], array_agg(1::bigint),
                     array_agg(run_digest), array_agg(binding), array_agg(place), jsonb_agg(cases))
       FROM (SELECT *, row_number() OVER () - 1 AS place FROM job_record
              WHERE job_id = like_job AND run_digest = ANY (records COLLATE "C")) r;
END $$;
