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

CREATE OR REPLACE VIEW rerun_fact AS
SELECT r.*, a.job_id, a.worker_id, a.host_hash, a.device_hash, w.name AS worker, l.campaign_id,
       ended.lapse IS NULL AS valid, ended.lapse
  FROM rerun r
  JOIN attempt a ON a.id = r.attempt_id
  JOIN worker w ON w.id = a.worker_id
  JOIN job j ON j.id = a.job_id
  JOIN lane l ON l.id = j.lane_id
 CROSS JOIN LATERAL (
       SELECT CASE WHEN (SELECT true FROM rerun_void v WHERE v.rerun_id = r.id) THEN 'voided'
                   WHEN w.state = 'revoked' THEN 'revoked'
                   WHEN r.binding = 'vouched' AND (
                        SELECT true FROM vouch_contradicted v
                         WHERE (v.run_digest, v.package_id) = (r.run_digest, j.package_id)
                         LIMIT 1) THEN 'contradicted'
                   WHEN (SELECT wrong FROM profile_change p
                          WHERE (p.lane_id, p.run_digest) = (j.lane_id, r.run_digest))
                        THEN 'wrong_profile' END AS lapse) ended;

COMMENT ON COLUMN reprise.reruns.lapse IS 'voided, revoked, contradicted, wrong_profile or null.';
COMMENT ON COLUMN reprise.evidence_events.cause IS 'rerun, void, revoke, import or migrate.';

-- The first list takes a table that it does not name for one of the operators'.
ALTER FUNCTION grant_rights RENAME TO grant_first_rights;
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM grant_first_rights();
    REVOKE INSERT, UPDATE, DELETE ON profile_change FROM reprise_operator;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights FROM PUBLIC;
