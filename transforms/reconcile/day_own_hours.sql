-- All that the raw indices hold under the source's probes, which is what the summary should say.
SELECT day_of(end_ms), sum(core_seconds(wall, cores))::DOUBLE / 3600 FROM documents WHERE is_own GROUP BY ALL;
