-- Runs after the last migration. Both roles read every table, and write what this list says. A
-- table that it does not name belongs to the catalog, which operators write and the leader does not.
CREATE FUNCTION grant_rights() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    t record;
BEGIN
    GRANT USAGE ON SCHEMA reprise TO reprise_dashboard, reprise_operator;
    GRANT SELECT ON ALL TABLES IN SCHEMA reprise TO reprise_dashboard, reprise_operator;
    GRANT USAGE ON SCHEMA reprise_data TO reprise_operator, reprise_coordinator;
    GRANT SELECT ON ALL TABLES IN SCHEMA reprise_data TO reprise_operator, reprise_coordinator;
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA reprise_data TO reprise_operator;
    GRANT USAGE ON SEQUENCE job_id_seq TO reprise_coordinator;
    FOR t IN
        SELECT c.oid::regclass AS name, r.leader,
               CASE WHEN r.name IS NULL THEN 'INSERT, UPDATE, DELETE'
                    -- Evidence rests on the columns that are left out.
                    ELSE replace(r.operator, '*', (
                         SELECT coalesce(string_agg(quote_ident(attname), ', '), '') FROM pg_attribute
                          WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                            AND attname !~ '^(id|kind|spec|content|claimed_ns|symbol|build_command|(.*_)?digest)$'))
               END AS operator
          FROM pg_class c
          LEFT JOIN (VALUES
               ('migration', NULL, NULL),
               ('fleet', NULL, NULL),
               ('manifest', 'INSERT, UPDATE (*)', NULL),
               ('record', 'INSERT, UPDATE (*)', NULL),
               ('package', 'INSERT, UPDATE (*)', NULL),
               ('blob', 'INSERT', NULL),
               ('withdrawal', 'INSERT', NULL),
               ('vouch', 'INSERT', NULL),
               ('profile', 'INSERT', NULL),
               ('rerun_void', 'INSERT', NULL),
               ('operator_act', 'INSERT (act, subject, detail, reason, actor)', NULL),
               ('worker', 'INSERT, UPDATE (hardware, state, resumes, link_key, signing_key)',
                          'UPDATE (host_hash, software, session, connected, last_seen_at)'),
               ('worker_key', NULL, NULL),
               ('campaign', 'INSERT, UPDATE (state, priority, budget_ms)', 'UPDATE (spent_ms)'),
               ('campaign_record', 'INSERT, UPDATE (job_id, outcome, retried_after)',
                                   'UPDATE (job_id, outcome)'),
               ('lane', 'INSERT', 'INSERT'),
               ('job', 'INSERT', 'INSERT, UPDATE (state, faults, not_before, avoid_device)'),
               ('job_record', 'INSERT', 'INSERT'),
               ('leader', NULL, 'UPDATE'),
               ('slot', NULL, 'INSERT, UPDATE, DELETE'),
               ('attempt', NULL,
                   'INSERT, UPDATE (state, outcome, detail, result_digest, started_at, ended_at)'),
               ('running_record', NULL, 'INSERT, DELETE'),
               ('progress', NULL, 'INSERT'),
               ('attempt_log', NULL, 'INSERT'),
               ('refusal', NULL, 'INSERT'),
               ('rerun_environment', NULL, 'INSERT'),
               ('rerun', NULL, 'INSERT'),
               ('evidence_event', NULL, 'INSERT'),
               ('tally', NULL, NULL),
               ('standing', NULL, 'INSERT, UPDATE'),
               ('review', NULL, 'INSERT, UPDATE (taken), DELETE')
               ) AS r (name, operator, leader) ON r.name = c.relname
         WHERE c.relnamespace = 'reprise_data'::regnamespace AND c.relkind = 'r'
    LOOP
        IF t.operator IS NOT NULL THEN
            EXECUTE format('GRANT %s ON %s TO reprise_operator', t.operator, t.name);
        END IF;
        IF t.leader IS NOT NULL THEN
            EXECUTE format('GRANT %s ON %s TO reprise_coordinator', t.leader, t.name);
        END IF;
    END LOOP;
END $$;
REVOKE EXECUTE ON FUNCTION grant_rights, remember_keys, ask_for_review, drop_idle_review FROM PUBLIC;
