-- The source's coverage, as it was just before its jobs were loaded.
-- Reads: nothing
CREATE TABLE coverage AS
SELECT
    $unknown::BIGINT[][] AS unknown,
    $gaps::BIGINT[][] AS gaps,
    $unread::BIGINT[][] AS unread,
    $outside::BIGINT[][] AS outside,
    $completed_only::BIGINT[][] AS completed_only;
