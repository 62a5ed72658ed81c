"""OpenSearch on loopback, with GRACC's indices and field types."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from opensearchpy import OpenSearch, helpers

from corehours.demo.gracc import TEMPLATE, hit
from tests.services import HOME, free_port, require, wait_for

_INSTALLED = HOME / "opensearch"
_NOBODY = 65534


class Gracc:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.api = OpenSearch(self.url, timeout=300)

    def clear(self):
        self.api.indices.delete(index="gracc.osg.*")

    def search_counts(self, name):
        """One of the search statistics, for each index where it is above 0."""
        stats = self.api.indices.stats(index="gracc.osg.*", metric="search")["indices"]
        counts = {index: each["total"]["search"][name] for index, each in stats.items()}
        return {index: count for index, count in counts.items() if count}

    def add(self, documents):
        """Takes hits, or bare documents."""
        hits = (each if "_source" in each else hit(each) for each in documents)
        helpers.bulk(self.api, hits, chunk_size=5000)
        self.api.indices.refresh(index="gracc.osg.*")


@contextmanager
def running():
    require((_INSTALLED / "bin/opensearch").exists(), "OpenSearch")
    with tempfile.TemporaryDirectory(prefix="opensearch-") as name:
        folder, port = Path(name), free_port()
        server = _start(folder, port)
        try:
            gracc = Gracc(port)

            def is_up():
                assert server.poll() is None, (folder / "output").read_text()
                return gracc.api.ping()

            wait_for(is_up, "OpenSearch", 180)
            gracc.api.cluster.health(wait_for_status="green")
            gracc.api.indices.put_index_template(name="gracc", body=TEMPLATE)
            yield gracc
        finally:
            server.kill()
            server.wait()


def _start(folder, port):
    shutil.copytree(_INSTALLED / "libexec/opensearch/config", folder / "config")
    options = folder / "config/jvm.options"
    lines = options.read_text().splitlines()
    options.write_text("\n".join(x for x in lines if "logs/" not in x and "=data" not in x))
    user = {}
    if os.geteuid() == 0:  # It refuses to run as root.
        user = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        for path in (folder, *folder.rglob("*")):
            os.chown(path, _NOBODY, _NOBODY)
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "path.data": folder / "data",
        "path.logs": folder / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    with (folder / "output").open("w") as output:
        return subprocess.Popen(
            [_INSTALLED / "bin/opensearch", *(f"-E{k}={v}" for k, v in settings.items())],
            env={
                "PATH": "/usr/bin:/bin",
                "OPENSEARCH_JAVA_HOME": _INSTALLED / "lib/jvm",
                "OPENSEARCH_PATH_CONF": folder / "config",
                "OPENSEARCH_TMPDIR": folder,
                "OPENSEARCH_JAVA_OPTS": "-Xms1g -Xmx1g",
            },
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **user,
        )
