"""The method that corehours replaces: parse every ad, then scan whole documents, then match ids.

It runs in an environment of its own, with the `classad` module of htcondor 24.0.
"""

import sys

import classad
from opensearchpy import OpenSearch, helpers

extract, url, probe, day = sys.argv[1:]
with open(extract) as file:
    local = {
        f"condor.{ad['GlobalJobId']}": ad["RemoteWallClockTime"] * ad.eval("RequestCpus")
        for ad in classad.parseAds(file)
    }
wanted = [{"term": {"ProbeName": probe}}, {"range": {"EndTime": {"gte": day, "lt": f"{day}||+1d"}}}]
hits = helpers.scan(
    OpenSearch(url, timeout=300), {"query": {"bool": {"filter": wanted}}}, index="gracc.osg.raw3-2*"
)
credited = {hit["_source"]["GlobalJobId"]: hit["_source"]["CoreHours"] for hit in hits}
print(len(local.keys() & credited.keys()), sum(local.values()) / 3600, sum(credited.values()))
