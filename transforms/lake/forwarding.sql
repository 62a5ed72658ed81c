-- Whether an entrypoint's ad went to a batch system, by the name that GridJobId has for that.
-- A hold takes away the whole GridJobId, and deleting the job at the cluster its last word.
CREATE MACRO went_to(blahp_name, grid_job_id, routed, queue) AS
    coalesce(
        contains(grid_job_id, blahp_name || '/') OR starts_with(grid_job_id, 'batch ' || blahp_name),
        routed AND queue = 'grid'
    );
