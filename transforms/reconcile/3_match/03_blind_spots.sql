-- Time of which a record may be missing from the lake. A wide spot is more than a pause between files.
-- Its columns share no name with a job's, which the macros would otherwise take for their own.
-- Reads: nothing
CREATE TABLE blind_spots AS
SELECT span[1] AS blind_from, span[2] AS blind_until, is_wide
FROM (SELECT unnest($narrow::BIGINT[][]) AS span, false AS is_wide UNION ALL SELECT unnest($wide::BIGINT[][]), true);

CREATE MACRO is_blind(first_ms, last_ms) AS
    EXISTS (FROM blind_spots WHERE first_ms < blind_until AND last_ms >= blind_from);

CREATE MACRO is_widely_blind(first_ms, last_ms) AS
    EXISTS (FROM blind_spots WHERE is_wide AND first_ms < blind_until AND last_ms >= blind_from);

-- The same for the entrypoint's history alone, which is all that says whether an ad may be unread.
CREATE TABLE ad_blind_spots AS
SELECT span[1] AS blind_from, span[2] AS blind_until, is_wide
FROM (SELECT unnest($ads_narrow::BIGINT[][]) AS span, false AS is_wide UNION ALL SELECT unnest($ads_wide::BIGINT[][]), true);

CREATE MACRO may_lack_ads(first_ms, last_ms, only_if_wide) AS
    EXISTS (FROM ad_blind_spots WHERE (is_wide OR NOT only_if_wide) AND first_ms < blind_until AND last_ms >= blind_from);

-- Unknown time that passes for a pause, though a file could lie in it.
CREATE TABLE long_pauses AS SELECT unnest($long_pauses::BIGINT[][]) AS span;

CREATE MACRO meets_long_pause(first_ms, last_ms) AS EXISTS (FROM long_pauses WHERE first_ms < span[2] AND last_ms >= span[1]);

-- Time that a file holds, but that was left out by an ingest of some other period.
CREATE TABLE skipped AS SELECT unnest($skipped::BIGINT[][]) AS span;

CREATE TABLE skipped_ads AS SELECT unnest($ads_skipped::BIGINT[][]) AS span;

CREATE MACRO were_ads_skipped(first_ms, last_ms) AS EXISTS (FROM skipped_ads WHERE first_ms < span[2] AND last_ms >= span[1]);

CREATE MACRO was_skipped(first_ms, last_ms) AS EXISTS (FROM skipped WHERE first_ms < span[2] AND last_ms >= span[1]);

-- An extract made by CompletionDate leaves removed jobs out, as they have none.
CREATE TABLE days_without_removed_jobs AS SELECT unnest($days_without_removed_jobs::DATE[]) AS day;
