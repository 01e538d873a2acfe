-- What a turn writes. Where the parameters are arrays, they are the columns of batch_add_row().

-- name: jobs_move
WITH moved AS (
    UPDATE job j
       SET state = n.after, faults = n.faults,
           skipped = n.before = 'queued' AND n.after = 'done' AND NOT EXISTS (
                     SELECT FROM attempt WHERE job_id = j.id AND result_digest IS NOT NULL OFFSET 0),
           avoid_device = coalesce(nullif(n.avoid, ''), j.avoid_device),
           not_before = CASE WHEN n.delay_ms > 0 THEN now() + n.delay_ms * interval '1 ms' END
      FROM unnest($1::bigint[], $2::text[], $3::text[], $4::bigint[], $5::text[], $6::bigint[])
           AS n (id, before, after, faults, avoid, delay_ms)
     WHERE j.id = n.id AND j.state = n.before
    RETURNING 1
)
SELECT require(count(*) = cardinality($1), 'a job is no longer in the state that was read') FROM moved;

-- name: job_follow_up
-- Gives the records in the list $5 of the job $1 a new one, in a lane like its own, $2, but for the
-- profile $3 and the witness $4. It avoids the device $6.
WITH new AS MATERIALIZED (SELECT lane_like($2, $3, $4) AS lane)
SELECT follow_jobs(array_agg($1::bigint), array_agg(record), array_agg(lane), array_agg(nullif($6, '')))
  FROM new, jsonb_array_elements_text($5) record;

-- name: job_records_abandon
WITH asked AS (
    INSERT INTO inquiry (kind, key, worker_id, campaign_id, stranded)
    SELECT 'round', run_digest, 0, (SELECT campaign_id FROM pairing WHERE id = pairing_id), false
      FROM pairing_job WHERE job_id = $1
), closed AS (
    UPDATE campaign_record c SET outcome = 'abandoned'
      FROM job_record r
     WHERE r.job_id = $1 AND c.run_digest = r.run_digest AND c.job_id = $1 AND c.outcome IS NULL
    RETURNING c.run_digest
)
INSERT INTO abandonment SELECT run_digest, $1, slots_at_fault($1) FROM closed ON CONFLICT DO NOTHING;

-- name: campaign_records_close
UPDATE campaign_record c SET outcome = n.outcome
  FROM unnest($1::bigint[], $2::text[], $3::text[]) AS n (campaign_id, run_digest, outcome)
 WHERE (c.campaign_id, c.run_digest) = (n.campaign_id, n.run_digest);

-- name: attempts_add
WITH added AS (
    INSERT INTO attempt (id, job_id, worker_id, slot_index, epoch, nonce, host_hash, device_hash,
                         run_digests, deadline_at, allowed_ms)
    SELECT id, job, worker, slot, epoch, nonce, host, device, records::jsonb,
           now() + deadline_ms * interval '1 ms', allowed_ms
      FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::text[],
                  $7::text[], $8::text[], $9::text[], $10::bigint[], $11::bigint[])
           AS n (id, job, worker, slot, epoch, nonce, host, device, records, deadline_ms, allowed_ms)
    RETURNING id, run_digests
)
INSERT INTO running_record SELECT jsonb_array_elements_text(run_digests), id FROM added;

-- name: progress_add
-- Times are milliseconds ago, and the start is -1 unless the attempt has started with these steps. One
-- held ahead may start before the result of the last has come. It is then held until that one ends.
WITH given AS (
    SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[], $5::bigint[],
                         $6::text[], $7::float8[], $8::bigint[], $9::text[], $10::bigint[])
                  AS n (attempt, sequence, phase, trial, case_index, status, latency_ns, heard_ms,
                        earlier, started_ms)
), starting AS (
    SELECT id, started_ms, id = min(id) OVER (PARTITION BY worker_id, slot_index) AND (
               SELECT bool_or(state = 'running') FROM attempt
                WHERE (worker_id, slot_index) = (a.worker_id, a.slot_index)
                  AND started_at IS NOT NULL AND ended_at IS NULL) IS NOT TRUE AS runs
      FROM given, LATERAL (SELECT id, worker_id, slot_index FROM attempt
                            WHERE id = given.attempt AND started_at IS NULL AND outcome IS NULL
                           OFFSET 0) a
     WHERE started_ms >= 0
), started AS (
    UPDATE attempt a
       SET started_at = greatest(leased_at, now() - started_ms * interval '1 ms'),
           state = CASE WHEN runs THEN 'running' ELSE 'held' END
      FROM starting WHERE a.id = starting.id
)
INSERT INTO progress
SELECT attempt, sequence, phase, trial, case_index, nullif(status, ''), nullif(latency_ns, 0),
       now() - heard_ms * interval '1 ms', earlier
  FROM given
    ON CONFLICT DO NOTHING;

-- name: attempt_log_add
-- From the worker $4, also after the attempt's end. Only what is not there yet is stored, so pieces
-- never overlap, which holds the log to its limit.
INSERT INTO attempt_log
SELECT $1, lower(gap), substring($3 FROM lower(gap) - $2 + 1 FOR upper(gap) - lower(gap))
  FROM unnest(int4multirange(int4range($2::integer, $2 + length($3::bytea))) - (
       SELECT coalesce(range_agg(int4range(byte_offset, byte_offset + length(content))), '{}')
         FROM attempt_log
        WHERE attempt_id = $1::bigint AND byte_offset < $2 + length($3)
          AND byte_offset >= (SELECT coalesce(max(byte_offset), 0) FROM attempt_log
                               WHERE attempt_id = $1 AND byte_offset <= $2))) gap
 WHERE (SELECT worker_id = $4::bigint AND coalesce(ended_at > (SELECT pruned_until FROM leader), true)
          FROM attempt WHERE id = $1)
    ON CONFLICT DO NOTHING;

-- name: attempts_bound
-- Makes attempts_end, and all that reads these attempts later, find that they took $2 ms.
UPDATE attempt a
   SET started_at = least(started_at, now() - ms * interval '1 ms'),
       deadline_at = least(started_at + ms * interval '1 ms', now())
  FROM unnest($1::bigint[], $2::bigint[]) AS n (id, ms)
 WHERE a.id = n.id;

-- name: attempts_end
-- One that ends with its result has that result's digest. The campaign pays from the first trial
-- on, or from the lease for a result without progress. It never pays beyond the deadline.
-- The start is as in progress_add.
WITH ended AS (
    UPDATE attempt a
       SET state = 'ended', outcome = n.outcome, detail = n.detail, result_digest = n.result,
           started_at = coalesce(a.started_at, CASE WHEN n.started_ms >= 0 THEN
                                 greatest(leased_at, now() - n.started_ms * interval '1 ms') END),
           ended_at = now()
      FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::bigint[])
           AS n (id, outcome, detail, result, started_ms)
     WHERE a.id = n.id AND a.outcome IS NULL AND a.result_digest IS NULL
    RETURNING (SELECT lane_id FROM job WHERE id = a.job_id), run_digests,
              least(now(), deadline_at) -
              coalesce(started_at, CASE WHEN n.outcome = 'result' THEN leased_at END, now()) AS took
), freed AS (
    DELETE FROM running_record
     WHERE run_digest = ANY (ARRAY(SELECT jsonb_array_elements_text(run_digests) FROM ended))
), charged AS (
    UPDATE campaign c SET spent_ms = spent_ms + due.ms
      FROM (SELECT (SELECT campaign_id FROM lane WHERE id = lane_id), sum(ms) AS ms
              FROM (SELECT lane_id, sum(greatest(ceil(date_part('epoch', took) * 1000), 0)::bigint) AS ms
                      FROM ended GROUP BY 1) by_lane
             GROUP BY 1) due
     WHERE c.id = due.campaign_id
)
SELECT require(count(*) = cardinality($1), 'an attempt has ended already') FROM ended;

-- name: attempts_follow
-- In each slot that has just ended an attempt, the first that has started runs, unless another
-- still does.
UPDATE attempt SET state = 'running'
 WHERE id = ANY (ARRAY(
       SELECT (SELECT min(id) FROM attempt
                WHERE (worker_id, slot_index) = (a.worker_id, a.slot_index)
                  AND started_at IS NOT NULL AND ended_at IS NULL
               HAVING bool_and(state = 'held'))
         FROM attempt a WHERE ended_at = now()));

-- name: idle_add
WITH given AS (
    SELECT * FROM unnest($1::bigint[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[])
                  AS n (campaign, device_name, build, no_job, out_of_service)
), by_minute AS (
    INSERT INTO idle_minute AS m
    SELECT date_trunc('minute', now()), device_name, build, no_job, out_of_service
      FROM given WHERE campaign = 0
        ON CONFLICT (minute, device_name) DO UPDATE
       SET build_ms = m.build_ms + excluded.build_ms, no_job_ms = m.no_job_ms + excluded.no_job_ms,
           out_of_service_ms = m.out_of_service_ms + excluded.out_of_service_ms
)
INSERT INTO idle_tally AS t
SELECT campaign, sum(build), sum(no_job), sum(out_of_service) FROM given GROUP BY 1
    ON CONFLICT (campaign_id) DO UPDATE
   SET build_ms = t.build_ms + excluded.build_ms, no_job_ms = t.no_job_ms + excluded.no_job_ms,
       out_of_service_ms = t.out_of_service_ms + excluded.out_of_service_ms;

-- name: result_accept_late
-- Its attempt has ended without it.
WITH accepted AS (
    UPDATE attempt SET result_digest = $2 WHERE id = $1 AND result_digest IS NULL RETURNING 1
)
SELECT require(count(*) = 1, 'attempt ' || $1 || ' has a result already') FROM accepted;

-- name: result_refuse
-- Past a worker's first 1,000, only the first refusal of each of its own attempts is kept.
INSERT INTO refusal (worker_id, attempt_id, result_digest, reason, of_attempt)
SELECT $1::bigint, $2::bigint, $3::text, $4::text, known
  FROM (SELECT EXISTS (SELECT FROM attempt WHERE (worker_id, id) = ($1, $2)) AS known) a
 WHERE NOT EXISTS (SELECT FROM refusal WHERE worker_id = $1 OFFSET 999)
    OR known AND NOT EXISTS (SELECT FROM refusal WHERE (worker_id, attempt_id) = ($1, $2) AND of_attempt)
    ON CONFLICT DO NOTHING;

-- name: rerun_environments_add
INSERT INTO rerun_environment
SELECT digest, spec::jsonb FROM unnest($1::text[], $2::text[]) AS n (digest, spec)
    ON CONFLICT DO NOTHING;

-- name: reruns_add
INSERT INTO rerun (attempt_id, run_digest, verdict, reason, status, binding, device_name, trials,
                   measured_ns, low_ns, high_ns, cases, signing_key, envelope, environment_digest,
                   python, boot_hash, problem_key, band, other_software, phase_seconds, unsandboxed,
                   refused)
SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::text[]), nullif(unnest($4::text[]), ''),
       unnest($5::text[]), unnest($6::text[]), unnest($7::text[]), unnest($8::bigint[]),
       nullif(unnest($9::float8[]), 0), nullif(unnest($10::float8[]), 0),
       nullif(unnest($11::float8[]), 0), unnest($12::text[])::jsonb, unnest($13::text[]),
       unnest($14::bytea[]), unnest($15::text[]), unnest($16::text[])::jsonb,
       nullif(unnest($17::text[]), ''), unnest($18::text[]), unnest($19::float8[]),
       unnest($20::text[])::boolean, unnest($21::text[])::real[], unnest($22::text[])::boolean,
       unnest($23::text[])::boolean;

-- name: standings_set
-- The cause is the attempt, the act, the one that is named, or none. A record may change more than once.
WITH given AS (
    SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[], $5::text[], $6::text[],
                         $7::text[], $8::text[], $9::bigint[], $10::text[]) WITH ORDINALITY
                  AS n (record, attempt, act, rules, level_before, disputed_before, level, disputed,
                        independent, cause, place)
), events AS (
    INSERT INTO evidence_event (run_digest, level_before, disputed_before, level_after,
                                disputed_after, rules_version, rerun_id, act_id, cause)
    SELECT record, level_before, disputed_before::boolean, level, disputed::boolean, rules,
           (SELECT id FROM rerun WHERE attempt_id = attempt AND run_digest = record), nullif(act, 0),
           cause
      FROM given
)
INSERT INTO standing (run_digest, level, disputed, independent)
SELECT DISTINCT ON (record COLLATE "C") record,
       CASE WHEN level IN ('verified', 'replicated') THEN level END, disputed::boolean, independent
  FROM given ORDER BY record COLLATE "C", place DESC
    ON CONFLICT (run_digest) DO UPDATE
   SET level = excluded.level, disputed = excluded.disputed, independent = excluded.independent;
