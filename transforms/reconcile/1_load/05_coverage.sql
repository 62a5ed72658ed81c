-- The time that was covered just before the jobs were loaded: by all the histories that the check
-- needs, and by the one whose ids GRACC is sent.
-- Reads: nothing
CREATE TABLE coverage (unknown BIGINT[][], gaps BIGINT[][], unread BIGINT[][], outside BIGINT[][], completed_only BIGINT[][]);

CREATE TABLE reported_coverage AS FROM coverage;

INSERT INTO coverage BY NAME SELECT unnest($shared);

INSERT INTO reported_coverage BY NAME SELECT unnest($reported);
