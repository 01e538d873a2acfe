-- Counts of levels. They would take a join of all of a campaign's records with their standings, so
-- they are carried forward from the evidence events instead.

-- The stored standings of a campaign's records, or under 0 of the whole catalog, as of the evidence
-- event `through`. Only the leader adds events, so their ids appear in order, and a campaign gets
-- all its records in one transaction. A row plus the later events is therefore exact, whenever it
-- was made and without a lock. A row that is old or missing costs only time.
CREATE TABLE tally (
    campaign_id bigint PRIMARY KEY,
    through bigint NOT NULL,
    verified bigint NOT NULL,
    replicated bigint NOT NULL,
    disputed bigint NOT NULL
) WITH (fillfactor = 40);
INSERT INTO tally VALUES (0, 0, 0, 0, 0);

-- The campaign's row, or one that is counted now.
CREATE FUNCTION tally_of(campaign bigint) RETURNS tally LANGUAGE plpgsql
    STABLE SECURITY DEFINER SET search_path = reprise_data, pg_temp
    SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    counted tally;
BEGIN
    SELECT * INTO counted FROM tally WHERE campaign_id = campaign;
    IF NOT FOUND THEN
        SELECT campaign, (SELECT coalesce(max(id), 0) FROM evidence_event),
               count(*) FILTER (WHERE level = 'verified'),
               count(*) FILTER (WHERE level = 'replicated'), count(*) FILTER (WHERE disputed)
          INTO counted
          FROM campaign_record JOIN standing USING (run_digest)
         WHERE campaign_id = campaign;
    END IF;
    RETURN counted;
END $$;

CREATE FUNCTION tallies_with(digest text) RETURNS SETOF bigint LANGUAGE sql STABLE AS $$
    SELECT campaign_id FROM campaign_record WHERE run_digest = digest UNION ALL SELECT 0
$$;

-- What the later events add to each row.
CREATE VIEW tally_change AS
SELECT m.campaign_id,
       sum((level_after = 'verified')::integer - (level_before = 'verified')::integer) AS verified,
       sum((level_after = 'replicated')::integer - (level_before = 'replicated')::integer)
           AS replicated,
       sum(disputed_after::integer - disputed_before::integer) AS disputed
  FROM evidence_event e
 CROSS JOIN LATERAL (SELECT * FROM tallies_with(e.run_digest) campaign_id OFFSET 0) m
 WHERE e.id > (SELECT min(through) FROM tally) AND e.id <= (SELECT max(id) FROM evidence_event)
   AND e.id > (SELECT through FROM tally WHERE campaign_id = m.campaign_id)
 GROUP BY 1;

-- What must be added to the rows to count standing_fact: the later events, and the falls that
-- waiting reviews will store.
CREATE FUNCTION tally_corrections() RETURNS SETOF tally_change LANGUAGE plpgsql ROWS 10
    STABLE SECURITY DEFINER SET search_path = reprise_data, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY TABLE tally_change;
    IF NOT EXISTS (SELECT FROM review) THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT m.campaign_id,
           count(*) FILTER (WHERE f.level = 'verified') - count(*) FILTER (WHERE s.level = 'verified'),
           count(*) FILTER (WHERE f.level = 'replicated') -
               count(*) FILTER (WHERE s.level = 'replicated'),
           sum(f.disputed::integer - s.disputed::integer)
      FROM (SELECT run_digest FROM review
             UNION
            SELECT r.run_digest
              FROM review JOIN attempt a USING (worker_id) JOIN rerun r ON r.attempt_id = a.id
             UNION
            SELECT run_digest FROM vouch
             WHERE EXISTS (SELECT FROM review WHERE run_digest IS NULL)) doubted
     CROSS JOIN LATERAL (SELECT * FROM standing WHERE run_digest = doubted.run_digest OFFSET 0) s
     CROSS JOIN LATERAL (SELECT level, disputed FROM standing_fact
                          WHERE run_digest = s.run_digest OFFSET 0) f
     CROSS JOIN LATERAL (SELECT * FROM tallies_with(s.run_digest) campaign_id OFFSET 0) m
     GROUP BY 1;
END $$;

CREATE FUNCTION tally_advance() RETURNS void LANGUAGE sql
    SET search_path = reprise_data, pg_temp SET jit = off AS $$
    UPDATE tally t
       SET through = (SELECT coalesce(max(id), 0) FROM evidence_event),
           verified = t.verified + c.verified, replicated = t.replicated + c.replicated,
           disputed = t.disputed + c.disputed
      FROM (SELECT campaign_id, sum(verified) AS verified, sum(replicated) AS replicated,
                   sum(disputed) AS disputed
              FROM (TABLE tally_change UNION ALL SELECT campaign_id, 0, 0, 0 FROM tally) parts
             GROUP BY 1) c
     WHERE c.campaign_id = t.campaign_id;

    -- These are small: a large campaign has come with its row.
    INSERT INTO tally
    SELECT t.*
      FROM (SELECT id FROM campaign EXCEPT SELECT campaign_id FROM tally LIMIT 16) c, tally_of(c.id) t;
$$;

CREATE FUNCTION keep_tally() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    IF TG_TABLE_NAME = 'evidence_event' THEN
        PERFORM tally_advance();
    ELSIF NOT EXISTS (SELECT FROM tally WHERE campaign_id = NEW.campaign_id) THEN
        INSERT INTO tally SELECT * FROM tally_of(NEW.campaign_id);
    END IF;
    RETURN NULL;
END $$;
REVOKE EXECUTE ON FUNCTION tally_advance, keep_tally FROM PUBLIC;

-- Both fire for one row in 1,024, so that most turns and small enqueues pay nothing, and at the
-- commit, when all of the transaction's rows are there.
CREATE CONSTRAINT TRIGGER advances_tallies AFTER INSERT ON evidence_event INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.id % 1024 = 0) EXECUTE FUNCTION keep_tally();
CREATE CONSTRAINT TRIGGER starts_tally AFTER INSERT ON campaign_record INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.run_digest < 'sha256:004') EXECUTE FUNCTION keep_tally();
