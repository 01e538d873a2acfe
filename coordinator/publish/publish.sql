-- Publishes Reprise's evidence in KernelIndex's database: all of it, or nothing.
-- Check the export first with `reprise verify`. A second run changes nothing.
BEGIN;

-- Holds back a second publishing, and no reader.
LOCK TABLE attestations IN SHARE ROW EXCLUSIVE MODE;

CREATE TEMPORARY TABLE reprise_export (as_of timestamptz, fleet text) ON COMMIT DROP;
CREATE TEMPORARY TABLE reprise_evidence (
    run_digest text PRIMARY KEY,
    -- The level. Null where no rerun ever came to a verdict on the claim.
    reproduced boolean,
    replications integer,
    -- The attestation, if there is to be one.
    type text,
    observed_ns numeric,
    environment_summary text,
    body text,
    evidence_url text,
    -- The digests of its reruns in the bundle.
    listed_runs text[]
) ON COMMIT DROP;
-- Each row becomes an audit event.
CREATE TEMPORARY TABLE reprise_change (
    action text, target_kind text, target_id text, reason text, prior_state jsonb
) ON COMMIT DROP;

-- ROWS
ANALYZE reprise_evidence;

-- An older export would bring back what a newer one has withdrawn, and another fleet's would raise
-- what this one has refuted. So each leaves its date and its fleet, even if it changes nothing else.
DO $$
DECLARE
    own timestamptz := (SELECT as_of FROM reprise_export);
    own_fleet text := (SELECT fleet FROM reprise_export);
    published timestamptz;
    publisher text;
BEGIN
    SELECT (prior_state ->> 'changedByExportOf')::timestamptz, prior_state ->> 'changedByFleet'
      INTO published, publisher
      FROM audit_events WHERE actor = 'Reprise' ORDER BY 1 DESC NULLS LAST LIMIT 1;
    IF publisher <> own_fleet AND current_setting('reprise.take_over', true) IS DISTINCT FROM 'on' THEN
        RAISE 'this export is of the fleet %, and the site has the evidence of %', own_fleet, publisher
            USING HINT = 'Nothing was changed. If that fleet is to publish no more, run this with '
                         'PGOPTIONS=--reprise.take_over=on.';
    END IF;
    IF published > own THEN
        RAISE 'this export has the evidence of %, and the site has that of %', own, published
            USING HINT = 'Nothing was changed. Make a new export, and publish that.';
    ELSIF published IS DISTINCT FROM own THEN
        INSERT INTO reprise_change
        VALUES ('export_published', 'export', 'reprise', 'no older export may follow it', '{}');
    END IF;
END $$;

WITH changed AS (
    UPDATE benchmark_runs run
       SET reproduced_by_kernelindex = e.reproduced, independent_replication_count = e.replications
      FROM reprise_evidence e JOIN benchmark_runs prior USING (run_digest)
     WHERE run.id = prior.id
       AND (prior.reproduced_by_kernelindex <> e.reproduced
            OR prior.independent_replication_count <> e.replications)
    RETURNING run.id, e.replications, prior.reproduced_by_kernelindex,
              prior.independent_replication_count
)
INSERT INTO reprise_change
SELECT 'set_evidence_level', 'run', id,
       'the reruns that count ' || CASE replications WHEN 0 THEN 'do not verify it'
                                                     WHEN 1 THEN 'verify it' ELSE 'replicate it' END,
       jsonb_build_object('reproducedByKernelindex', reproduced_by_kernelindex,
                          'independentReplicationCount', independent_replication_count)
  FROM changed;

-- Anyone can be called Reprise, so our attestations are known by their audit events.
CREATE TEMPORARY TABLE reprise_attestation ON COMMIT DROP AS
SELECT a.id, a.type, a.state, a.evidence_url, e.run_digest, own.withdrawn,
       (a.type, a.observed_ns, a.environment_summary, a.body) IS NOT DISTINCT FROM
       (e.type, e.observed_ns, e.environment_summary, e.body) AS holds
  FROM (SELECT target_id, bool_or(action = 'attestation_hidden') AS withdrawn
          FROM audit_events WHERE actor = 'Reprise' AND target_kind = 'attestation'
         GROUP BY target_id) own
  JOIN attestations a ON a.id::text = own.target_id
  JOIN benchmark_runs run ON run.id = a.run_id
  JOIN reprise_evidence e USING (run_digest);
ANALYZE reprise_attestation;

WITH changed AS (
    UPDATE attestations a SET state = 'hidden'
      FROM reprise_attestation own
     WHERE a.id = own.id AND own.state = 'published' AND NOT own.holds
    RETURNING a.id
)
INSERT INTO reprise_change
SELECT 'attestation_hidden', 'attestation', id, 'the reruns that count no longer say this',
       '{"state": "published"}'
  FROM changed;

WITH changed AS (
    UPDATE attestations a SET evidence_url = e.evidence_url
      FROM reprise_attestation own JOIN reprise_evidence e USING (run_digest)
     WHERE a.id = own.id AND own.state = 'published' AND own.holds
       AND e.evidence_url IS NOT NULL AND e.evidence_url IS DISTINCT FROM own.evidence_url
    RETURNING a.id, own.evidence_url
)
INSERT INTO reprise_change
SELECT 'attestation_relinked', 'attestation', id, 'its evidence has a new address',
       jsonb_build_object('evidenceUrl', evidence_url)
  FROM changed;

-- What a moderator has hidden is not said again.
WITH changed AS (
    INSERT INTO attestations (run_id, type, body, evidence_url, observed_ns, environment_summary,
                              author, state)
    SELECT run.id, e.type, e.body, e.evidence_url, e.observed_ns, e.environment_summary,
           'Reprise', 'published'
      FROM reprise_evidence e JOIN benchmark_runs run USING (run_digest)
     WHERE e.type IS NOT NULL
       AND NOT EXISTS (SELECT FROM reprise_attestation own
                        WHERE own.run_digest = e.run_digest AND own.type = e.type
                          AND CASE own.state WHEN 'published' THEN own.holds ELSE NOT own.withdrawn END)
    RETURNING id, body
)
INSERT INTO reprise_change
SELECT 'attestation_published', 'attestation', id, body, '{}' FROM changed;

-- The runs that a bundle has added. One that a maintainer has retracted stays retracted.
WITH changed AS (
    UPDATE benchmark_runs run
       SET retracted_at = CASE WHEN NOT listed THEN now() END,
           retraction_reason = CASE WHEN NOT listed THEN
               '{"reason": "This rerun does not confirm a verified record.", "actor": "Reprise"}'::jsonb END
      FROM benchmark_runs prior
      JOIN reprise_evidence e ON e.run_digest = prior.manifest #>> '{run,spec,sourceNative,externalId}'
     CROSS JOIN LATERAL (SELECT prior.run_digest = ANY (e.listed_runs) AS listed) l
     WHERE run.id = prior.id
       AND prior.manifest #>> '{run,spec,sourceNative,source}' = 'reprise-rerun'
       AND CASE WHEN listed THEN prior.retraction_reason ->> 'actor' = 'Reprise'
                ELSE prior.retracted_at IS NULL END
    RETURNING run.id, listed, prior.retracted_at
)
INSERT INTO reprise_change
SELECT CASE WHEN listed THEN 'reinstate_run' ELSE 'retract_run' END, 'run', id,
       'this rerun ' || CASE WHEN listed THEN 'confirms' ELSE 'does not confirm' END
                     || ' a verified record',
       jsonb_build_object('retractedAt', retracted_at)
  FROM changed;

INSERT INTO audit_events (actor, action, target_kind, target_id, reason, prior_state)
SELECT 'Reprise', action, target_kind, target_id, reason,
       prior_state || jsonb_build_object('changedByExportOf', as_of, 'changedByFleet', fleet)
  FROM reprise_change, reprise_export;

SELECT action AS what, count(*) FROM reprise_change GROUP BY action
 UNION ALL
SELECT 'records that this site lacks', count(*) FROM reprise_evidence e
 WHERE NOT EXISTS (SELECT FROM benchmark_runs WHERE run_digest = e.run_digest)
HAVING count(*) > 0
 ORDER BY 1;

COMMIT;
