-- The 18 fields of the Standard Workload Format; -1 is unknown. Names become numbers.
SELECT concat_ws(
    ' ', number, (submit - min(submit) OVER ())::BIGINT, (start - submit)::BIGINT, run::BIGINT, cores,
    coalesce(try_cast(cpu_seconds / cores AS BIGINT), -1),
    coalesce(try_cast(used_memory_mb * 1024 / cores AS BIGINT), -1),
    cores,
    coalesce(try_cast(requested_seconds AS BIGINT), -1),
    coalesce(try_cast(requested_memory_mb * 1024 / cores AS BIGINT), -1),
    CASE status WHEN 'completed' THEN 1 WHEN 'removed' THEN 5 ELSE 0 END,
    dense_rank() OVER (ORDER BY owner),
    dense_rank() OVER (ORDER BY owner_group),
    dense_rank() OVER (ORDER BY command),
    dense_rank() OVER (ORDER BY queue),
    -1, -1, -1
)
FROM (SELECT rowid + 1 AS number, * FROM schedule)
ORDER BY number;
