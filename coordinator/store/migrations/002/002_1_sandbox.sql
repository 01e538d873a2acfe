-- A kernel that ran without a sandbox could read its worker's keys. Such a rerun counts only once an
-- operator has approved its worker for that. For earlier reruns, `reprise migrate` reads the envelopes.
ALTER TABLE worker ADD unsandboxed boolean NOT NULL DEFAULT false;
ALTER TABLE rerun ADD unsandboxed boolean NOT NULL DEFAULT false;

-- For what only the envelopes of earlier reruns tell. `refused` comes with the votes.
CREATE FUNCTION mark_sandboxes(without bigint[], refusing bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    ALTER TABLE rerun DISABLE TRIGGER append_only;
    UPDATE rerun SET unsandboxed = true WHERE id = ANY (without);
    UPDATE rerun SET refused = true WHERE id = ANY (refusing);
    ALTER TABLE rerun ENABLE TRIGGER append_only;
END $$;

-- Whether a slot gets no work for that reason, as in fleet_slot_is_approved().
CREATE FUNCTION lacks_sandbox(slot jsonb, approved boolean) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN NOT approved AND (slot #>> '{sandbox,kind}' = 'none') IS TRUE;

-- The approval is for good, and makes the worker's earlier reruns count.
CREATE FUNCTION review_unsandboxed() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = reprise_data, pg_temp AS $$
BEGIN
    IF OLD.unsandboxed THEN
        RAISE EXCEPTION 'the worker % is approved for good to run without a sandbox', OLD.name;
    END IF;
    INSERT INTO review (act_id, worker_id)
    SELECT max(id), NEW.id FROM operator_act WHERE act = 'approve' AND subject = NEW.name;
    RETURN NULL;
END $$;
CREATE TRIGGER unsandboxed_needs_review AFTER UPDATE OF unsandboxed ON worker
    FOR EACH ROW WHEN (NEW.unsandboxed <> OLD.unsandboxed) EXECUTE FUNCTION review_unsandboxed();
REVOKE EXECUTE ON FUNCTION mark_sandboxes, review_unsandboxed FROM PUBLIC;
