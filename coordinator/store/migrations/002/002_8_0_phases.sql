-- The rerun's share of its attempt's device time, in the order of common/rerun/phases.h. Null where
-- the worker did not tell.
ALTER TABLE rerun ADD phase_seconds real[];
