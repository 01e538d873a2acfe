-- name: coordinator_key
SELECT link_key FROM leader;

-- name: owner_add
INSERT INTO owner (name) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: invitation_add
INSERT INTO invitation (link_key, hardware, hosts, expires_at, owner_id, invited_by)
VALUES ($1, $2, $3, now() + $4 * interval '1 ms',
        (SELECT id FROM owner WHERE lower(name) = lower($5)), $6)
RETURNING id;

-- name: invitations_list
-- All of them, or the one numbered $1.
SELECT * FROM reprise.invitations WHERE $1::bigint IN (0, id) ORDER BY id;

-- name: invitation_withdraw
UPDATE invitation SET withdrawn_at = now() WHERE id = $1 AND withdrawn_at IS NULL RETURNING id;

-- name: invitation_workers
SELECT name FROM worker WHERE invitation_id = $1 AND state IN ('approved', 'draining') ORDER BY name;

-- name: leader_set_key
UPDATE leader SET link_key = $1;

-- name: leader_invitations
-- Also those that admit no host any more, whose holders are told why.
SELECT id, link_key FROM invitation;

-- name: worker_enrol
SELECT enrol($1, $2, $3, $4, $5) AS refusal;

-- name: worker_lifetime
-- $3 is the time that it has left, or 0.
UPDATE worker SET lifetime = $2, away_from = now() + nullif($3::bigint, 0) * interval '1 ms'
 WHERE id = $1 AND coalesce(lifetime, $2) IS NOT NULL;

-- name: worker_left
UPDATE worker SET away_from = now() WHERE id = $1 AND lifetime IS NOT NULL;

-- name: rentals_retire
SELECT retire_rentals(nullif($1::bigint, 0));
