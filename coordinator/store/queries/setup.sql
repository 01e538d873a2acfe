-- A query whose column is `statement` returns what is still to be done, as text to execute.

-- name: setup_lock
SELECT pg_advisory_lock(hashtext('reprise setup'));

-- name: setup_administrator
SELECT current_user AS name, rolsuper OR (rolcreatedb AND rolcreaterole) AS able,
       current_setting('server_version_num')::integer / 10000 AS version
  FROM pg_roles WHERE rolname = current_user;

-- name: setup_find_user
-- No row back means that there is no such role.
SELECT EXISTS (SELECT FROM pg_auth_members m JOIN pg_roles g ON g.oid = m.roleid
                WHERE m.member = r.oid AND g.rolname = $2) AS member
  FROM pg_roles r WHERE r.rolname = $1;

-- name: setup_make_database
-- The owner cannot log in; an administrator acts as it.
SELECT statement FROM (VALUES
       (1, format('CREATE ROLE %I NOLOGIN', $2::text),
           NOT EXISTS (SELECT FROM pg_roles WHERE rolname = $2)),
       (2, format('GRANT %I TO CURRENT_USER', $2::text),
           NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)),
       (3, format('CREATE DATABASE %I OWNER %I TEMPLATE template0 ENCODING UTF8 LOCALE %L',
                  $1::text, $2::text, 'C'), true)) AS steps (step, statement, due)
 WHERE due AND NOT EXISTS (SELECT FROM pg_database WHERE datname = $1)
 ORDER BY step;

-- name: setup_make_user
SELECT format('CREATE ROLE %I LOGIN PASSWORD %L IN ROLE %I', $1::text, $2::text, $3::text)
       AS statement;

-- name: setup_set_password
SELECT format('ALTER ROLE %I PASSWORD %L', $1::text, $2::text) AS statement;

-- name: setup_grant_role
SELECT format('GRANT %I TO %I', $2::text, $1::text) AS statement;

-- name: setup_has_workers
SELECT FROM worker LIMIT 1;

-- name: act_as_owner
-- So that a migration's objects have one owner, whichever administrator runs it.
SELECT set_config('role', r.rolname, false)
  FROM pg_database d JOIN pg_roles r ON r.oid = d.datdba
 WHERE d.datname = current_database() AND NOT r.rolcanlogin AND pg_has_role(r.oid, 'MEMBER');
