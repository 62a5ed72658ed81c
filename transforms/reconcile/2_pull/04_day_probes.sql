-- Each day's probes: the usual ones, and any that reports one of that day's jobs. No other day has a
-- say, so a verdict is the same in any period. All of a main probe's documents are the source's business.
-- Reads: pulled, local_rows, usual_probes
CREATE TABLE day_probes AS
WITH
    reporting AS (
        SELECT day_of(d.end_ms) AS day, probe, count(DISTINCT d.gracc_id) AS jobs
        FROM pulled AS d
        SEMI JOIN local_rows AS j
            ON j.gracc_id = d.gracc_id AND j.day = day_of(d.end_ms)
            AND (is_unique(j.gracc_id) OR sent_end_ms = d.end_ms OR sent_start_ms = d.start_ms)
        WHERE probe IN (SELECT probe FROM usual_probes) OR probe IS NOT NULL AND NOT probes_are_given()
        GROUP BY ALL
    ),
    usual AS (
        SELECT day::DATE AS day, usual_probes.*
        FROM generate_series($first_day, $last_day, INTERVAL 1 DAY) AS days(day), usual_probes
    )
SELECT
    day,
    probe,
    row_number() OVER (PARTITION BY day ORDER BY jobs DESC NULLS LAST, usual.place NULLS LAST, probe) AS rank,
    rank = 1 OR is_given IS TRUE AS is_main,
    is_main OR jobs IS NOT NULL AS is_active
FROM usual
FULL JOIN reporting USING (day, probe);

SELECT DISTINCT probe FROM day_probes ORDER BY probe;
