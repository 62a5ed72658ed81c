-- True of an extract made by CompletionDate, which removed jobs do not have.
SELECT NOT EXISTS (FROM jobs WHERE status = 'removed');
