-- Where the slots' time went: by the phases that reruns tell, and idle.

-- What attempts_end charges a campaign for an attempt.
CREATE FUNCTION charged_ms(outcome text, leased_at timestamptz, started_at timestamptz,
                           ended_at timestamptz, deadline_at timestamptz)
RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(ceil(date_part('epoch', least(ended_at, deadline_at) - coalesce(
           started_at, CASE WHEN outcome = 'result' THEN leased_at END, ended_at)) * 1000), 0)::bigint
$$;

-- The phases of each campaign's reruns up to the one in phase_tally_mark, carried forward as the
-- table tally is. Whatever else the campaign has been charged is not broken down.
CREATE TABLE phase_tally (
    campaign_id bigint NOT NULL,
    -- The place in phase_seconds; under 0, the charge for the attempts that have phases.
    phase integer NOT NULL,
    seconds double precision NOT NULL,
    PRIMARY KEY (campaign_id, phase)
) WITH (fillfactor = 40);

CREATE TABLE phase_tally_mark (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT one_mark CHECK (only_row),
    through bigint NOT NULL
) WITH (fillfactor = 10);
INSERT INTO phase_tally_mark (through) VALUES (0);

-- What the later reruns add. An attempt's reruns are stored together, so all or none are later.
CREATE FUNCTION phase_tally_change() RETURNS SETOF phase_tally LANGUAGE plpgsql ROWS 20
    STABLE SECURITY DEFINER SET search_path = reprise_data, pg_temp SET jit = off
    SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    mark bigint := (SELECT through FROM phase_tally_mark);
BEGIN
    RETURN QUERY
    SELECT (SELECT campaign_id FROM lane WHERE id = lane_id), p.place::integer - 1, sum(p.seconds)
      FROM (SELECT a.lane_id,
                   ARRAY[sum(CASE WHEN nth = 1 THEN a.ms::float8 ELSE 0 END) / 1000, sum(s[1]), sum(s[2]),
                         sum(s[3]), sum(s[4]), sum(s[5]), sum(s[6]), sum(s[7]), sum(s[8])] AS sums
              FROM (SELECT attempt_id, s, row_number() OVER (PARTITION BY attempt_id) AS nth
                      FROM (SELECT attempt_id, phase_seconds::float8[] AS s FROM rerun
                             WHERE id > mark AND phase_seconds IS NOT NULL OFFSET 0) later) r
             CROSS JOIN LATERAL (
                   SELECT charged_ms(outcome, leased_at, started_at, ended_at, deadline_at) AS ms,
                          (SELECT lane_id FROM job WHERE id = attempt.job_id)
                     FROM attempt WHERE id = r.attempt_id OFFSET 0) a
             GROUP BY 1) by_lane,
           unnest(sums) WITH ORDINALITY AS p (seconds, place)
     GROUP BY 1, 2;
END $$;

CREATE FUNCTION phase_tally_advance() RETURNS void LANGUAGE sql
    SET search_path = reprise_data, pg_temp SET jit = off AS $$
    INSERT INTO phase_tally SELECT * FROM phase_tally_change()
        ON CONFLICT (campaign_id, phase) DO UPDATE SET seconds = phase_tally.seconds + excluded.seconds;
    UPDATE phase_tally_mark SET through = (SELECT coalesce(max(id), 0) FROM rerun);
$$;
SELECT phase_tally_advance();

CREATE FUNCTION keep_phase_tally() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    PERFORM phase_tally_advance();
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER advances_phase_tally AFTER INSERT ON rerun INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.id % 1024 = 0) EXECUTE FUNCTION keep_phase_tally();

-- As the leader has counted it; see coordinator/schedule/idle.h. Campaign 0 is the whole fleet.
CREATE TABLE idle_tally (
    campaign_id bigint PRIMARY KEY,
    build_ms bigint NOT NULL,
    no_job_ms bigint NOT NULL,
    out_of_service_ms bigint NOT NULL
) WITH (fillfactor = 40);

CREATE TABLE idle_minute (
    minute timestamptz NOT NULL,
    device_name text NOT NULL,
    build_ms bigint NOT NULL,
    no_job_ms bigint NOT NULL,
    out_of_service_ms bigint NOT NULL,
    PRIMARY KEY (minute, device_name)
) WITH (fillfactor = 80);

ALTER FUNCTION grant_rights RENAME TO grant_rights_before_time;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_rights_before_time();
    REVOKE INSERT, UPDATE, DELETE ON phase_tally, phase_tally_mark, idle_tally, idle_minute
      FROM reprise_operator;
    GRANT INSERT, UPDATE ON idle_tally, idle_minute TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights, phase_tally_advance, keep_phase_tally FROM PUBLIC;

CREATE VIEW reprise.time_spent AS
WITH phases AS MATERIALIZED (
    SELECT coalesce(campaign_id, 0) AS campaign_id, phase, sum(seconds) AS seconds
      FROM (TABLE phase_tally UNION ALL SELECT * FROM phase_tally_change()) parts
     GROUP BY phase, ROLLUP (campaign_id)
)
SELECT c.name AS campaign, p.part, p.idle, p.seconds
  FROM (SELECT id, name, spent_ms FROM campaign
         UNION ALL
        SELECT 0, NULL, coalesce(sum(spent_ms), 0)::bigint FROM campaign) c
  LEFT JOIN (SELECT campaign_id, array_agg(seconds ORDER BY phase) AS s FROM phases GROUP BY 1) t
         ON t.campaign_id = c.id
  LEFT JOIN idle_tally i ON i.campaign_id = c.id
 CROSS JOIN LATERAL (
       SELECT part, idle, coalesce(round(seconds::numeric, 6)::float8, 0) AS seconds
         FROM (VALUES ('starting', false, s[2]), ('compiling', false, s[3]), ('inputs', false, s[4]),
                      ('references', false, s[5]), ('flushing', false, s[6]), ('samples', false, s[7]),
                      ('calibration', false, s[8]), ('other', false, s[9]),
                      ('not_broken_down', false,
                       greatest(c.spent_ms - round(coalesce(s[1], 0) * 1000), 0) / 1000),
                      ('build', true, i.build_ms / 1000.0), ('no_job', true, i.no_job_ms / 1000.0),
                      ('out_of_service', true, i.out_of_service_ms / 1000.0))
              AS parts (part, idle, seconds)) p;

CREATE VIEW reprise.rerun_time AS
SELECT id AS rerun_id, attempt_id, run_digest, phase_seconds[1] AS starting,
       phase_seconds[2] AS compiling, phase_seconds[3] AS inputs, phase_seconds[4] AS "references",
       phase_seconds[5] AS flushing, phase_seconds[6] AS samples, phase_seconds[7] AS calibration,
       phase_seconds[8] AS other
  FROM rerun;

CREATE VIEW reprise.attempt_time AS
SELECT a.id AS attempt_id, a.ended_at,
       (SELECT name FROM campaign WHERE id = (SELECT campaign_id FROM lane WHERE id = (
               SELECT lane_id FROM job WHERE id = a.job_id))) AS campaign,
       (SELECT name FROM worker WHERE id = a.worker_id) AS worker, a.slot_index AS slot,
       coalesce(r.starting, 0) AS starting, coalesce(r.compiling, 0) AS compiling,
       coalesce(r.inputs, 0) AS inputs, coalesce(r."references", 0) AS "references",
       coalesce(r.flushing, 0) AS flushing, coalesce(r.samples, 0) AS samples,
       coalesce(r.calibration, 0) AS calibration, coalesce(r.other, 0) AS other,
       CASE WHEN r.starting IS NOT NULL THEN 0
            ELSE charged_ms(outcome, leased_at, started_at, ended_at, deadline_at)::float8 / 1000
       END AS not_broken_down
  FROM attempt a
 CROSS JOIN LATERAL (
       SELECT sum(starting::float8) AS starting, sum(compiling::float8) AS compiling,
              sum(inputs::float8) AS inputs, sum("references"::float8) AS "references",
              sum(flushing::float8) AS flushing, sum(samples::float8) AS samples,
              sum(calibration::float8) AS calibration, sum(other::float8) AS other
         FROM reprise.rerun_time WHERE attempt_id = a.id) r
 WHERE a.ended_at IS NOT NULL;

CREATE VIEW reprise.idle_time AS
SELECT minute, device_name, build_ms::float8 / 1000 AS build, no_job_ms::float8 / 1000 AS no_job,
       out_of_service_ms::float8 / 1000 AS out_of_service
  FROM idle_minute;

COMMENT ON VIEW reprise.time_spent IS 'Where the slots'' time went, for each campaign and in all.';
COMMENT ON COLUMN reprise.time_spent.campaign IS 'Its name, or null for the whole fleet.';
COMMENT ON COLUMN reprise.time_spent.part IS 'A phase, not_broken_down, or why slots stood idle.';
COMMENT ON COLUMN reprise.time_spent.idle IS 'True for build, no_job and out_of_service.';
COMMENT ON COLUMN reprise.time_spent.seconds IS 'Of all slots together.';
COMMENT ON VIEW reprise.rerun_time IS 'Each rerun''s share of its attempt''s device time.';
COMMENT ON COLUMN reprise.rerun_time.rerun_id IS 'The rerun.';
COMMENT ON COLUMN reprise.rerun_time.attempt_id IS 'Its attempt.';
COMMENT ON COLUMN reprise.rerun_time.run_digest IS 'Its record.';
COMMENT ON VIEW reprise.attempt_time IS 'The device time of each attempt that has ended.';
COMMENT ON COLUMN reprise.attempt_time.attempt_id IS 'The attempt.';
COMMENT ON COLUMN reprise.attempt_time.ended_at IS 'When it ended.';
COMMENT ON COLUMN reprise.attempt_time.campaign IS 'The name of the campaign.';
COMMENT ON COLUMN reprise.attempt_time.worker IS 'The name of the worker.';
COMMENT ON COLUMN reprise.attempt_time.slot IS 'The slot''s place among its worker''s, from 0.';
COMMENT ON COLUMN reprise.attempt_time.not_broken_down IS 'Its seconds, if no rerun tells its phases.';
COMMENT ON VIEW reprise.idle_time IS 'For how long the fleet''s slots stood idle, by the minute.';
COMMENT ON COLUMN reprise.idle_time.minute IS 'Its start.';
COMMENT ON COLUMN reprise.idle_time.device_name IS 'The exact name of the slots'' devices.';
COMMENT ON COLUMN reprise.idle_time.build IS 'Seconds in which a slot''s first job was not built yet.';
COMMENT ON COLUMN reprise.idle_time.no_job IS 'Seconds in which a slot would have taken a job.';
COMMENT ON COLUMN reprise.idle_time.out_of_service IS 'Seconds in which it could take none.';
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['starting', 'compiling', 'inputs', 'references', 'flushing', 'samples',
                                'calibration', 'other'] LOOP
        EXECUTE format('COMMENT ON COLUMN reprise.rerun_time.%I IS %L', name,
                       'Seconds in this phase; null if its worker did not tell.');
        EXECUTE format('COMMENT ON COLUMN reprise.attempt_time.%I IS %L', name,
                       'Seconds in this phase, of all its reruns.');
    END LOOP;
END $$;
