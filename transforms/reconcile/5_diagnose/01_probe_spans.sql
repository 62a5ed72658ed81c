-- On the days on which several of the source's probes reported, when each did.
-- Reads: books
SELECT day, list((probe, first, last) ORDER BY first)
FROM (
    SELECT day, probe, min(local_end_ms) AS first, max(local_end_ms) AS last
    FROM books
    WHERE cause = 'matched'
    GROUP BY day, probe
    HAVING count(*) >= 3
)
GROUP BY day
HAVING count(*) > 1;
