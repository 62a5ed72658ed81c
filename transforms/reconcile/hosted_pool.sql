-- Marks an HTCondor pool whose jobs GRACC has only under the ids of a hosted entrypoint.
CREATE TABLE hosted_pool AS SELECT true AS answer;
