-- Time of which a record may be missing from the lake. A wide spot is more than a pause between files.
CREATE TABLE blind_spots AS
SELECT span[1] AS start_ms, span[2] AS stop_ms, is_wide
FROM (SELECT unnest($narrow::BIGINT[][]) AS span, false AS is_wide UNION ALL SELECT unnest($wide::BIGINT[][]), true);

CREATE MACRO is_blind(first_ms, last_ms) AS
    EXISTS (FROM blind_spots AS spot WHERE first_ms < spot.stop_ms AND last_ms >= spot.start_ms);

CREATE MACRO is_widely_blind(first_ms, last_ms) AS
    EXISTS (FROM blind_spots AS spot WHERE is_wide AND first_ms < spot.stop_ms AND last_ms >= spot.start_ms);

-- An extract made by CompletionDate leaves removed jobs out, as they have none.
CREATE TABLE days_without_removed_jobs AS SELECT unnest($days_without_removed_jobs::DATE[]) AS day;
