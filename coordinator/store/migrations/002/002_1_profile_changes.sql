-- The records whose profile has been replaced since they were given jobs in a lane. Their further
-- jobs go to the new lane. If the old profile was `wrong` for them, their reruns in that lane lapse.
-- Only `reprise migrate` writes here, from rows whose keys stay; see upgrade.h.
CREATE TABLE profile_change (
    lane_id bigint NOT NULL,
    run_digest text COLLATE "C" NOT NULL,
    new_lane_id bigint NOT NULL,
    wrong boolean NOT NULL,
    PRIMARY KEY (lane_id, run_digest)
);

-- The first list takes a table that it does not name for one of the operators'.
ALTER FUNCTION grant_rights RENAME TO grant_first_rights;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_first_rights();
    REVOKE INSERT, UPDATE, DELETE ON profile_change FROM reprise_operator;
    GRANT UPDATE (boot_hash, twin_seen_at) ON worker TO reprise_coordinator;
    GRANT UPDATE (unsandboxed) ON worker TO reprise_operator;
    GRANT UPDATE (skipped) ON job TO reprise_coordinator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights FROM PUBLIC;
