-- name: pairing_add
-- For the campaign that has just been added: the group $1 with the members $2, the best claim first.
WITH added AS (
    INSERT INTO pairing (campaign_id, group_digest) VALUES (currval('campaign_id_seq'), $1)
    RETURNING id, campaign_id
), given AS (
    SELECT * FROM jsonb_to_recordset($2)
                  AS n (record text, level text, profile text, need jsonb, package bigint, binding text,
                        cases jsonb)
), records AS (
    INSERT INTO campaign_record (campaign_id, run_digest, level_before)
    SELECT campaign_id, record, level FROM added, given
)
INSERT INTO pairing_member (pairing_id, run_digest, lane_id, package_id, binding, cases)
SELECT a.id, record,
       (SELECT id FROM lane l
         WHERE (l.campaign_id, l.profile_digest, l.need, l.unlike) = (a.campaign_id, g.profile, g.need, '{}')),
       package, binding, cases
  FROM added a, given g;

-- name: pairing_open
-- The pairing that has just been added starts with the record $1.
SELECT queue_round(currval('pairing_id_seq'), 1, NULL, ARRAY[$1::text]);

-- name: pairing_order_set
-- $5 has each member's place.
WITH members AS (
    UPDATE pairing_member m
       SET measured_rank = n.measured_rank, ratio = n.ratio, low = n.low, high = n.high
      FROM jsonb_to_recordset($5)
           AS n (run_digest text, measured_rank integer, ratio float8, low float8, high float8)
     WHERE m.pairing_id = $1 AND m.run_digest = n.run_digest
)
UPDATE pairing
   SET device_hash = nullif($2, ''), measured_order = $3, rounds = $4::bigint,
       decided_at = CASE WHEN measured_order = $3 THEN decided_at ELSE now() END
 WHERE id = $1::bigint;

-- name: pairing_round_add
-- The round $2 of the records in the list $4, on the device $3, or with a null on any.
WITH moved AS (
    UPDATE pairing SET round = $2::bigint, opening = $3::text IS NULL, through = false
     WHERE id = $1::bigint
)
SELECT queue_round($1, $2::integer, $3, ARRAY(SELECT jsonb_array_elements_text($4)));

-- name: pairing_end
WITH ended AS (UPDATE pairing SET through = true, opening = false WHERE id = $1::bigint)
SELECT end_rounds($1);

-- name: pairings_of_groups
-- Those that speak for the groups $1.
SELECT pairing_facts(id) AS facts FROM group_pairing WHERE group_digest = ANY ($1::text[]);

-- name: pairings_of_campaign
SELECT pairing_facts(p.id) AS facts
  FROM campaign c JOIN pairing p ON p.campaign_id = c.id
 WHERE c.name = $1
 ORDER BY p.id;

-- name: pairings_of_records
-- Those whose members are all in the list $1.
SELECT pairing_facts(pairing_id) AS facts
  FROM pairing_member
 GROUP BY pairing_id
HAVING bool_and(run_digest IN (SELECT jsonb_array_elements_text($1)))
 ORDER BY pairing_id;
