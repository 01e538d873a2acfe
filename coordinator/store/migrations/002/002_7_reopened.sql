-- A record that one campaign has had to reopen may get its level back through another. A review
-- then closes it in the first.

-- No index names `outcome`, and half of each page is left free, so closing a record touches no index.
ALTER TABLE campaign_record SET (fillfactor = 50),
    ADD reopened boolean GENERATED ALWAYS AS ((outcome = 'reopened') IS TRUE) STORED;
CREATE INDEX campaign_record_reopened ON campaign_record (run_digest) WHERE reopened;

CREATE FUNCTION review_reopened() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM campaign_record WHERE reopened) THEN
        INSERT INTO review (run_digest)
        SELECT run_digest FROM added
         WHERE rerun_id IS NOT NULL
           -- By key. As a join it would be planned once, while few are reopened, to read them all.
           AND (SELECT true FROM campaign_record c
                 WHERE c.run_digest = added.run_digest AND reopened LIMIT 1);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER needs_review AFTER INSERT ON evidence_event REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION review_reopened();
REVOKE EXECUTE ON FUNCTION review_reopened FROM PUBLIC;
