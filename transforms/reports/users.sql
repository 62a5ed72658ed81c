-- about: Each owner's jobs, commands and outcomes
-- chart: bars | completed removed | jobs | Jobs by outcome
-- chart: bars | core_hours | core-hours | Core-hours
WITH commands AS (
    SELECT
        owner,
        command,
        count(*) AS jobs,
        count(*) FILTER (status = 'completed') AS completed,
        count(*) FILTER (status = 'removed') AS removed,
        count(*) FILTER (status = 'completed' AND has_failed) AS failed_exits,
        count(coalesce(exit_code, exit_signal)) AS exits,
        sum(core_hours) FILTER (cores IS NOT NULL) AS core_hours
    FROM period_submissions
    GROUP BY owner, command
)
SELECT
    owner,
    sum(jobs)::BIGINT AS jobs,
    count(command) AS distinct_commands,
    ratio(sum(jobs), distinct_commands) AS jobs_per_command,
    count(DISTINCT parse_filename(command, 'forward_slash')) AS distinct_executables,
    ratio(sum(jobs), distinct_executables) AS jobs_per_executable,
    sum(completed)::BIGINT AS completed,
    sum(removed)::BIGINT AS removed,
    ratio(100 * sum(completed), sum(completed + removed)) AS percent_good,
    if(sum(exits) > 0 OR sum(completed) = 0, sum(failed_exits)::BIGINT, NULL) AS failed_exits,
    sum(core_hours) AS core_hours
FROM commands
GROUP BY owner
ORDER BY jobs DESC, owner;
