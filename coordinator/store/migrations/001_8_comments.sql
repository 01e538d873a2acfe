-- What psql's \d+ and dashboard editors show of the views.

COMMENT ON VIEW reprise.records IS 'A row for each published run.';
COMMENT ON COLUMN reprise.records.run_digest IS 'The digest of the record.';
COMMENT ON COLUMN reprise.records.name IS 'From its metadata. Names are not unique.';
COMMENT ON COLUMN reprise.records.title IS 'From its metadata.';
COMMENT ON COLUMN reprise.records.source IS 'Who published it.';
COMMENT ON COLUMN reprise.records.hardware IS 'The product on which it was measured.';
COMMENT ON COLUMN reprise.records.operation IS 'What it computes.';
COMMENT ON COLUMN reprise.records.status IS 'As its source reported it.';
COMMENT ON COLUMN reprise.records.observed_at IS 'When its source measured it.';
COMMENT ON COLUMN reprise.records.claimed_ns IS 'The claim, or null.';
COMMENT ON COLUMN reprise.records.evidence_level IS
    'reported, reproducible, verified or replicated.';
COMMENT ON COLUMN reprise.records.disputed IS 'Not verified, with a veto or a refuting rerun.';
COMMENT ON COLUMN reprise.records.reproduced_by_kernelindex IS 'True from verified up.';
COMMENT ON COLUMN reprise.records.independent_replication_count IS
    '0 below verified, 1 at verified, 2 for two or more independent workers.';

COMMENT ON VIEW reprise.levels IS 'One row, which counts the records as they stand now.';
COMMENT ON COLUMN reprise.levels.records IS 'The whole catalog.';
COMMENT ON COLUMN reprise.levels.reported IS 'Records at exactly this level.';
COMMENT ON COLUMN reprise.levels.reproducible IS 'Records at exactly this level.';
COMMENT ON COLUMN reprise.levels.verified IS 'Records at exactly this level.';
COMMENT ON COLUMN reprise.levels.replicated IS 'Records at exactly this level.';
COMMENT ON COLUMN reprise.levels.disputed IS 'Disputed records, which count under their level too.';

COMMENT ON VIEW reprise.campaigns IS 'A row for each campaign, with its counts as they stand now.';
COMMENT ON COLUMN reprise.campaigns.name IS 'Unique.';
COMMENT ON COLUMN reprise.campaigns.target IS 'verified or replicated.';
COMMENT ON COLUMN reprise.campaigns.priority IS 'Higher goes first.';
COMMENT ON COLUMN reprise.campaigns.state IS 'running, paused, cancelled, done or out_of_budget.';
COMMENT ON COLUMN reprise.campaigns.records IS 'All that were selected.';
COMMENT ON COLUMN reprise.campaigns.at_target IS 'Records at the target, through any campaign.';
COMMENT ON COLUMN reprise.campaigns.disputed IS 'Records that are disputed.';
COMMENT ON COLUMN reprise.campaigns.blocked IS 'Records that could not be run.';
COMMENT ON COLUMN reprise.campaigns.pending IS 'Records that still have a job.';
COMMENT ON COLUMN reprise.campaigns.reopened IS
    'Records that it would rerun, since a rerun has lapsed.';
COMMENT ON COLUMN reprise.campaigns.jobs_queued IS 'Jobs that wait for a slot.';
COMMENT ON COLUMN reprise.campaigns.jobs_leased IS 'Jobs that a slot holds.';
COMMENT ON COLUMN reprise.campaigns.jobs_done IS 'Jobs that have a result, or needed none.';
COMMENT ON COLUMN reprise.campaigns.jobs_abandoned IS 'Jobs given up after faults.';
COMMENT ON COLUMN reprise.campaigns.jobs_cancelled IS 'Jobs that a cancellation ended.';
COMMENT ON COLUMN reprise.campaigns.spent_seconds IS 'Device time of its ended attempts.';
COMMENT ON COLUMN reprise.campaigns.budget_seconds IS 'The limit on that, or null.';
COMMENT ON COLUMN reprise.campaigns.created_by IS 'The operator, as user@host.';
COMMENT ON COLUMN reprise.campaigns.created_at IS 'When it was enqueued.';

COMMENT ON VIEW reprise.jobs IS 'A row for each job.';
COMMENT ON COLUMN reprise.jobs.id IS 'As `reprise logs` takes it.';
COMMENT ON COLUMN reprise.jobs.campaign IS 'The name of the campaign.';
COMMENT ON COLUMN reprise.jobs.state IS 'queued, leased, done, abandoned or cancelled.';
COMMENT ON COLUMN reprise.jobs.hardware IS 'The product that it needs.';
COMMENT ON COLUMN reprise.jobs.profile IS 'How it is measured.';
COMMENT ON COLUMN reprise.jobs.problem_digest IS 'The problem of its package.';
COMMENT ON COLUMN reprise.jobs.solution_digest IS 'The solution of its package.';
COMMENT ON COLUMN reprise.jobs.records IS 'How many it holds.';
COMMENT ON COLUMN reprise.jobs.faults IS
    'Its attempts that were lost, overdue, refused or released with a fault.';
COMMENT ON COLUMN reprise.jobs.follows_job_id IS 'The job whose follow-up it is, or null.';

COMMENT ON VIEW reprise.attempts IS 'A row for each lease of a job to a slot.';
COMMENT ON COLUMN reprise.attempts.id IS 'Grows with each lease.';
COMMENT ON COLUMN reprise.attempts.job_id IS 'The job.';
COMMENT ON COLUMN reprise.attempts.campaign IS 'The name of the campaign.';
COMMENT ON COLUMN reprise.attempts.worker IS 'The name of the worker.';
COMMENT ON COLUMN reprise.attempts.slot IS 'The slot''s place among its worker''s, from 0.';
COMMENT ON COLUMN reprise.attempts.state IS 'held, running or ended.';
COMMENT ON COLUMN reprise.attempts.phase IS 'Of its latest progress.';
COMMENT ON COLUMN reprise.attempts.trial IS 'Of its latest progress, from 1.';
COMMENT ON COLUMN reprise.attempts.outcome IS 'How it ended, or null.';
COMMENT ON COLUMN reprise.attempts.detail IS 'Why it ended so.';
COMMENT ON COLUMN reprise.attempts.leased_at IS 'When it was leased.';
COMMENT ON COLUMN reprise.attempts.started_at IS 'When its first trial started.';
COMMENT ON COLUMN reprise.attempts.ended_at IS 'When it ended.';

COMMENT ON VIEW reprise.reruns IS 'A row for each record''s outcome in an attempt.';
COMMENT ON COLUMN reprise.reruns.id IS 'As `reprise void` takes it.';
COMMENT ON COLUMN reprise.reruns.run_digest IS 'The digest of the record.';
COMMENT ON COLUMN reprise.reruns.attempt_id IS 'The attempt.';
COMMENT ON COLUMN reprise.reruns.campaign IS 'The name of the campaign.';
COMMENT ON COLUMN reprise.reruns.worker IS 'The name of the worker.';
COMMENT ON COLUMN reprise.reruns.device_name IS 'The device''s exact name.';
COMMENT ON COLUMN reprise.reruns.device_hash IS 'The device''s salted identity.';
COMMENT ON COLUMN reprise.reruns.binding IS 'digest or vouched.';
COMMENT ON COLUMN reprise.reruns.status IS 'KernelIndex''s status of the run.';
COMMENT ON COLUMN reprise.reruns.verdict IS 'What it says about the claim.';
COMMENT ON COLUMN reprise.reruns.reason IS 'For the verdict; null where the interval decided.';
COMMENT ON COLUMN reprise.reruns.trials IS 'How many were timed.';
COMMENT ON COLUMN reprise.reruns.measured_ns IS 'Their geometric mean.';
COMMENT ON COLUMN reprise.reruns.low_ns IS 'The lower end of its 90% interval.';
COMMENT ON COLUMN reprise.reruns.high_ns IS 'The upper end of its 90% interval.';
COMMENT ON COLUMN reprise.reruns.counted IS 'It confirms, refutes or vetoes, and has not lapsed.';
COMMENT ON COLUMN reprise.reruns.lapse IS 'voided, revoked, contradicted or null.';
COMMENT ON COLUMN reprise.reruns.stored_at IS 'When it became durable.';

COMMENT ON VIEW reprise.rerun_cases IS 'A row for each timed case of a rerun.';
COMMENT ON COLUMN reprise.rerun_cases.rerun_id IS 'The rerun.';
COMMENT ON COLUMN reprise.rerun_cases.run_digest IS 'The digest of the record.';
COMMENT ON COLUMN reprise.rerun_cases.attempt_id IS 'The attempt.';
COMMENT ON COLUMN reprise.rerun_cases.case_index IS 'The case''s place in its problem, from 0.';
COMMENT ON COLUMN reprise.rerun_cases.measured_ns IS
    'The geometric mean, over the trials, of the case''s statistic.';

COMMENT ON VIEW reprise.evidence_events IS 'A row for each change of a level or of the flag disputed.';
COMMENT ON COLUMN reprise.evidence_events.id IS 'Grows with each change.';
COMMENT ON COLUMN reprise.evidence_events.run_digest IS 'The digest of the record.';
COMMENT ON COLUMN reprise.evidence_events.level_before IS 'The level before.';
COMMENT ON COLUMN reprise.evidence_events.level_after IS 'The level after.';
COMMENT ON COLUMN reprise.evidence_events.disputed_before IS 'The flag before.';
COMMENT ON COLUMN reprise.evidence_events.disputed_after IS 'The flag after.';
COMMENT ON COLUMN reprise.evidence_events.cause IS 'rerun, void, revoke or import.';
COMMENT ON COLUMN reprise.evidence_events.rerun_id IS 'The rerun that caused it, or null.';
COMMENT ON COLUMN reprise.evidence_events.act_id IS 'The act that caused it, or null.';
COMMENT ON COLUMN reprise.evidence_events.rules_version IS
    'Of the function that derived the level.';
COMMENT ON COLUMN reprise.evidence_events.at IS 'When the leader stored it.';

COMMENT ON VIEW reprise.acts IS 'A row for each act of an operator.';
COMMENT ON COLUMN reprise.acts.id IS 'Grows with each act.';
COMMENT ON COLUMN reprise.acts.act IS 'What was done.';
COMMENT ON COLUMN reprise.acts.subject IS 'To which worker, campaign, rerun or product.';
COMMENT ON COLUMN reprise.acts.detail IS
    'The voided verdict, the new key, or the new priority and budget.';
COMMENT ON COLUMN reprise.acts.reason IS 'The operator''s words, or null.';
COMMENT ON COLUMN reprise.acts.actor IS 'user@host, as the command gave it.';
COMMENT ON COLUMN reprise.acts.database_user IS 'The login that the server saw.';
COMMENT ON COLUMN reprise.acts.at IS 'When it was done.';

COMMENT ON VIEW reprise.workers IS 'A row for each worker that was ever approved.';
COMMENT ON COLUMN reprise.workers.name IS 'Unique.';
COMMENT ON COLUMN reprise.workers.state IS 'approved, draining, retired or revoked.';
COMMENT ON COLUMN reprise.workers.online IS 'Whether the leader hears from it.';
COMMENT ON COLUMN reprise.workers.hardware IS 'What it is approved for.';
COMMENT ON COLUMN reprise.workers.slots IS 'How many devices it last offered.';
COMMENT ON COLUMN reprise.workers.software IS 'Its version.';
COMMENT ON COLUMN reprise.workers.signing_key IS 'Its current Ed25519 public key.';
COMMENT ON COLUMN reprise.workers.approved_by IS 'The operator, as user@host.';
COMMENT ON COLUMN reprise.workers.approved_at IS 'When it was approved.';
COMMENT ON COLUMN reprise.workers.last_seen_at IS 'When the leader last heard from it.';

COMMENT ON VIEW reprise.slots IS 'A row for each device that a worker last offered.';
COMMENT ON COLUMN reprise.slots.worker IS 'The name of the worker.';
COMMENT ON COLUMN reprise.slots.slot IS 'The slot''s place among its worker''s, from 0.';
COMMENT ON COLUMN reprise.slots.kind IS 'cuda or host.';
COMMENT ON COLUMN reprise.slots.device_name IS 'The device''s exact name.';
COMMENT ON COLUMN reprise.slots.locked_sm_mhz IS 'Null when the clocks are not locked.';
COMMENT ON COLUMN reprise.slots.locked_memory_mhz IS 'Null when the clocks are not locked.';
COMMENT ON COLUMN reprise.slots.state IS 'idle, busy, offline, stopping, quarantined or unapproved.';
COMMENT ON COLUMN reprise.slots.job_id IS 'The job that it holds, or null.';
COMMENT ON COLUMN reprise.slots.attempt_id IS 'The attempt that it holds, or null.';
COMMENT ON COLUMN reprise.slots.reason IS 'Why its worker holds it out of service, or null.';
