-- What is known of the source's history as a whole, as it was when its jobs were loaded.
CREATE TABLE history AS
SELECT
    $first::BIGINT AS first,
    $last::BIGINT AS last,
    $gaps::BIGINT[][] AS gaps,
    -- An extract made by CompletionDate leaves removed jobs out, as they have none.
    $is_extract AND NOT EXISTS (FROM jobs WHERE $is_extract AND status = 'removed') AS lacks_removed_jobs;
