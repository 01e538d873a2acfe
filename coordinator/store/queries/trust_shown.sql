-- What the commands show of trust and doubts. The doubts have the columns of doubts_list.

-- name: doubts_any
-- Usually none stands, and the next query takes longer to plan than a whole `enqueue`'s writes.
SELECT FROM open_doubt LIMIT 1;

-- name: doubts_of_campaign
-- Those that stand: all on devices and workers, and those on the problems of the campaign $1, or with
-- null of any.
WITH problems AS MATERIALIZED (
    SELECT DISTINCT (SELECT problem_digest FROM package WHERE id = package_id) AS digest
      FROM (SELECT DISTINCT j.package_id
              FROM campaign c JOIN lane l ON l.campaign_id = c.id JOIN job j ON j.lane_id = l.id
             WHERE c.name = $1) used
)
SELECT id, kind, subject, title, reason, to_json(reruns) AS reruns, raised_at, lifted, lifted_by,
       lifted_at, lift_reason
  FROM reprise.doubts
 WHERE NOT lifted
   AND CASE WHEN kind <> 'problem' OR $1 IS NULL THEN true
            ELSE subject COLLATE "C" IN (TABLE problems) END
 ORDER BY id;

-- name: doubts_of_record
-- Those that stand, and cover one of the reruns of the record $1 or the problem of one of its jobs.
SELECT id, kind, subject, title, reason, to_json(reruns) AS reruns, raised_at, lifted, lifted_by,
       lifted_at, lift_reason
  FROM reprise.doubts
 WHERE id IN (SELECT doubt_id FROM reprise.reruns WHERE run_digest = $1
               UNION
              SELECT d.id
                FROM campaign_record c
                JOIN job j ON j.id = c.job_id
                JOIN open_doubt d ON d.key = problem_key(j) COLLATE "C"
                                 AND coalesce(d.package_id = j.package_id, true)
               WHERE c.run_digest = $1)
 ORDER BY id;

-- name: devices_of_record
SELECT * FROM reprise.devices
 WHERE device_hash IN (SELECT device_hash FROM rerun_fact WHERE run_digest = $1)
 ORDER BY worker, slot, device_hash;

-- name: devices_of_campaign
-- Those of the reruns of its records, from every campaign.
SELECT * FROM reprise.devices
 WHERE device_hash IN (
       SELECT a.device_hash
         FROM campaign c JOIN campaign_record r ON r.campaign_id = c.id
         JOIN rerun x USING (run_digest) JOIN attempt a ON a.id = x.attempt_id
        WHERE c.name = $1)
 ORDER BY worker, slot, device_hash;
