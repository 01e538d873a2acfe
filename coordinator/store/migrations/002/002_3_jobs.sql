-- How a job is made: by `enqueue`, as a follow-up, by `retry`, and by an upgrade.

-- The first four have an item for each job, and the next four for each of their records: its job's
-- place from 1, its digest, its binding, and the place of its cases in case_lists, from 0. Returns the
-- jobs' ids.
CREATE FUNCTION add_jobs(lanes bigint[], packages bigint[], avoided text[], followed bigint[],
                         places bigint[], records text[], bindings text[], case_places bigint[],
                         case_lists jsonb) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[] := ARRAY(SELECT nextval('job_id_seq') FROM generate_series(1, cardinality(lanes)));
BEGIN
    INSERT INTO job (id, lane_id, package_id, avoid_device, follows_job_id)
    SELECT unnest(ids), unnest(lanes), unnest(packages), unnest(avoided), unnest(followed);
    INSERT INTO job_record (job_id, run_digest, binding, cases)
    SELECT ids[unnest(places)], unnest(records), unnest(bindings),
           case_lists -> unnest(case_places)::integer;
    RETURN ids;
END $$;

-- Moves each record from its job to a new one in the lane, which would rather not run on the avoided
-- device. Records that shared a job and get one lane share a job again. Returns how many jobs it made.
CREATE FUNCTION follow_jobs(old_jobs bigint[], records text[], lanes bigint[], avoided text[])
    RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    moved record;
    made record;
    ids bigint[];
BEGIN
    SELECT array_agg(place) AS places, array_agg(n.record) AS records, array_agg(binding) AS bindings,
           array_agg(number - 1) AS case_places, jsonb_agg(cases ORDER BY number) AS case_lists,
           array_agg((SELECT campaign_id FROM lane WHERE id = n.lane)) AS campaigns
      INTO moved
      FROM (SELECT *, dense_rank() OVER (ORDER BY job, lane) AS place
              FROM unnest(old_jobs, records, lanes) WITH ORDINALITY AS n (job, record, lane, number)) n
     CROSS JOIN LATERAL (SELECT binding, cases FROM job_record
                          WHERE job_id = n.job AND run_digest = n.record OFFSET 0) r;
    SELECT array_agg(lane ORDER BY job, lane) AS lanes, array_agg(job ORDER BY job, lane) AS followed,
           array_agg(avoid ORDER BY job, lane) AS avoided,
           array_agg((SELECT package_id FROM job WHERE id = n.job) ORDER BY job, lane) AS packages
      INTO made
      FROM (SELECT job, lane, min(avoid) AS avoid
              FROM unnest(old_jobs, lanes, avoided) AS n (job, lane, avoid) GROUP BY 1, 2) n;
    ids := add_jobs(made.lanes, made.packages, made.avoided, made.followed, moved.places,
                    moved.records, moved.bindings, moved.case_places, moved.case_lists);
    UPDATE campaign_record c SET job_id = ids[n.place]
      FROM unnest(moved.campaigns, moved.records, moved.places) AS n (campaign, record, place)
     WHERE (c.campaign_id, c.run_digest) = (n.campaign, n.record);
    RETURN cardinality(ids);
END $$;

-- The lane with another's campaign and need, and with this profile and witness. It is made if need be.
CREATE FUNCTION lane_like(other bigint, profile text, witness jsonb) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO lane (campaign_id, profile_digest, need, unlike)
    SELECT campaign_id, profile, need, witness FROM lane WHERE id = other ON CONFLICT DO NOTHING;

    SELECT l.id FROM lane o JOIN lane l USING (campaign_id, need)
     WHERE o.id = other AND l.profile_digest = profile AND l.unlike = witness;
$$;
