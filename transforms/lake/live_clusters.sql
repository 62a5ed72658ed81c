-- In place of clusters.sql, on a connection that outlives ingests: the clusters as they are at each query.
CREATE MACRO clusters() AS (
    FROM read_json(
        'corehours://clusters/-/0/Z/*',
        columns = {clusters: 'STRUCT(via VARCHAR, blahp_name VARCHAR, first_ms BIGINT, last_ms BIGINT)[]'}
    )
);
