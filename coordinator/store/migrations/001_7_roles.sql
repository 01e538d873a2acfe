-- `reprise setup` also runs this part alone, as the administrator.
-- A role belongs to the whole cluster, so it may exist already, or be beyond our rights.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{reprise_dashboard, reprise_operator, reprise_coordinator}'::text[] LOOP
        BEGIN
            EXECUTE format('CREATE ROLE %I NOLOGIN', name);
            -- An old snapshot keeps dead rows in the queue, and a lock holds up a migration.
            IF name = 'reprise_dashboard' THEN
                ALTER ROLE reprise_dashboard SET default_transaction_read_only = on;
                ALTER ROLE reprise_dashboard SET statement_timeout = '10s';
                ALTER ROLE reprise_dashboard SET idle_in_transaction_session_timeout = '10s';
                ALTER ROLE reprise_dashboard SET lock_timeout = '1s';
                ALTER ROLE reprise_dashboard SET jit = off;
            END IF;
        EXCEPTION WHEN duplicate_object OR unique_violation OR insufficient_privilege THEN
            NULL;
        END;
        IF to_regrole(name) IS NULL THEN
            RAISE EXCEPTION 'the role % is missing, and this user may not create it; '
                'have an administrator run CREATE ROLE %', name, name;
        END IF;
    END LOOP;
END $$;
