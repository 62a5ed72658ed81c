"""The stack's first step: Airflow's database and login, a made-up site, and its demo GRACC."""

import json
import os
import subprocess
from pathlib import Path

from opensearchpy import OpenSearch, helpers

from corehours.core import periods
from corehours.demo.gracc import TEMPLATE
from corehours.demo.site import write_site

subprocess.run(["airflow", "db", "migrate"], check=True)

passwords = Path(os.environ["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE"])
passwords.touch(0o600)
passwords.write_text(json.dumps({"admin": os.environ["ADMIN_PASSWORD"]}))

site = Path(os.environ["COREHOURS_CONFIG"]).parent
if not (site / "gracc.jsonl").exists():
    write_site(site, periods.yesterday())
gracc = OpenSearch(os.environ["COREHOURS_GRACC"], timeout=120)
gracc.indices.put_index_template(name="gracc", body=TEMPLATE)
with (site / "gracc.jsonl").open() as hits:
    helpers.bulk(gracc, map(json.loads, hits))
gracc.indices.refresh(index="gracc.osg.*")
