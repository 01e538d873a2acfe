-- A query whose column is `statement` returns what is still to be done, as text to execute.

-- name: setup_lock
SELECT pg_advisory_lock(hashtext('reprise setup'));

-- name: setup_administrator
-- And the database $1, if it exists. From version 16 on, a role is granted only by its own administrators.
SELECT current_user AS name, rolsuper OR rolcreatedb AS creates_databases,
       rolsuper OR rolcreaterole AS creates_roles,
       current_setting('server_version_num')::integer / 10000 AS version,
       d.oid IS NOT NULL AS has_database, pg_encoding_to_char(d.encoding) AS encoding,
       has_database_privilege(d.oid, 'CREATE') OR datdba::regrole::text = quote_ident($1 || '_owner')
           AS may_fill,
       datdba::regrole::text AS owner,
       (SELECT 'GRANT ' || string_agg(quote_ident(g.rolname), ', ' ORDER BY g.rolname) || ' TO ' ||
               quote_ident(current_user) || ' WITH ADMIN OPTION'
          FROM pg_roles g
         WHERE g.rolname IN ('reprise_coordinator', 'reprise_operator', $1 || '_owner')
           AND NOT pg_has_role(g.oid, 'MEMBER WITH ADMIN OPTION')) AS remedy
  FROM pg_roles LEFT JOIN pg_database d ON datname = $1::text
 WHERE rolname = current_user;

-- name: setup_find_user
-- No row back means that there is no such role.
SELECT EXISTS (SELECT FROM pg_auth_members m JOIN pg_roles g ON g.oid = m.roleid
                WHERE m.member = r.oid AND g.rolname = $2) AS member
  FROM pg_roles r WHERE r.rolname = $1;

-- name: setup_make_owner
-- The owner cannot log in; an administrator acts as it. A database that exists keeps its own.
SELECT statement
  FROM (SELECT (SELECT oid FROM pg_roles WHERE rolname = $2::text) AS role,
               (SELECT datdba FROM pg_database WHERE datname = $1::text) AS owner) known,
       LATERAL (VALUES
       (1, format('CREATE ROLE %I NOLOGIN', $2), role IS NULL),
       (2, format('GRANT %I TO CURRENT_USER', $2),
           NOT coalesce(pg_has_role(role, 'USAGE'),
                        (SELECT rolsuper FROM pg_roles WHERE rolname = current_user))))
       AS steps (step, statement, due)
 WHERE due AND (owner IS NULL OR owner = role)
 ORDER BY step;

-- name: setup_make_database
SELECT format('CREATE DATABASE %I OWNER %I TEMPLATE template0 ENCODING UTF8 LOCALE %L', $1::text,
              $2::text, 'C') AS statement
 WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = $1);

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
SELECT set_config('role', r.rolname, false) AS owner
  FROM pg_roles r
 WHERE r.oid = coalesce((SELECT nspowner FROM pg_namespace WHERE nspname = 'reprise_data'),
                        (SELECT datdba FROM pg_database WHERE datname = current_database()
                            AND NOT (SELECT rolcanlogin FROM pg_roles WHERE oid = datdba)))
   AND pg_has_role(r.oid, 'USAGE');

-- name: setup_raise_floor
-- After a restore: new attempts are numbered above all that workers may still hold.
UPDATE leader SET attempt_floor = greatest(attempt_floor, extract(epoch FROM now()) * 1000);
