-- What it takes to measure a record as its source did.
SET LOCAL search_path = reprise_data;

-- FlashInfer-Bench's own figure, whose last digits tell which timer made it.
CREATE FUNCTION native_latency_ms(spec jsonb) RETURNS double precision LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN jsonb_typeof(spec #> '{sourceNative,metrics,latency_ms}') = 'number'
                THEN (spec #>> '{sourceNative,metrics,latency_ms}')::float8 END
$$;

ALTER TABLE record ADD latency_ms double precision;
UPDATE record SET latency_ms = native_latency_ms(m.spec)
  FROM manifest m
 WHERE m.digest = run_digest AND native_latency_ms(m.spec) IS NOT NULL;

-- The dates on which the checkout that a task came from had, or may have had, another version of it.
-- A record of such a date binds only through its row in dated_problem.
ALTER TABLE package ADD other_task tstzrange;
