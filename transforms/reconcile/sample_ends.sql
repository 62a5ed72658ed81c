-- The earliest and the latest end that GRACC should give a job of the sample.
SELECT coalesce(min(sent_end_ms), 0), coalesce(max(sent_end_ms), 0) FROM sample;
