-- The summary index's rows for the source's probes.
-- Reads: nothing
INSERT INTO summary
SELECT unnest(
    $rows::STRUCT(day DATE, site VARCHAR, vo VARCHAR, core_hours DOUBLE, probe VARCHAR)[], recursive := true
);

UPDATE has_summary SET answer = true;
