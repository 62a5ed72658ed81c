-- What GRACC's summary index credits, for each day on which it has a row.
SELECT day, sum(core_hours), coalesce(sum(core_hours) FILTER ($site <> '' AND site <> $site), 0)
FROM summary
GROUP BY day;
