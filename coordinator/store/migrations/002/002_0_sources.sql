-- What it takes to measure a record as its source did.
SET LOCAL search_path = reprise_data;

CREATE FUNCTION native_metric(spec jsonb, name text) RETURNS double precision LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN jsonb_typeof(spec #> ARRAY['sourceNative', 'metrics', name]) = 'number'
                THEN (spec #>> ARRAY['sourceNative', 'metrics', name])::float8 END
$$;

-- FlashInfer-Bench's own figures. The last digits of the first tell which timer made it.
ALTER TABLE record ADD latency_ms double precision, ADD reference_ms double precision;
UPDATE record SET latency_ms = native_metric(m.spec, 'latency_ms'),
                  reference_ms = native_metric(m.spec, 'reference_latency_ms')
  FROM manifest m
 WHERE m.digest = run_digest AND native_metric(m.spec, 'latency_ms') IS NOT NULL;

-- The dates on which the checkout that a task came from had, or may have had, another version of it.
-- A record of such a date binds only through its row in dated_problem.
ALTER TABLE package ADD other_task tstzmultirange;
