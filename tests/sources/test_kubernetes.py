"""Through the makers' own server, in a network namespace where only a mock cluster exists."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from storm.core import consent
from storm.core.errors import SourceError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.sources import connectors
from tests.mocks.kubernetes import PASSWORD

ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def program():
    if not (program := shutil.which("kubernetes-mcp-server")):
        pytest.skip("kubernetes-mcp-server is not on PATH; npm installs it")
    if not shutil.which("unshare"):
        pytest.skip("network namespaces need Linux's unshare")
    trial = subprocess.run([*ISOLATED, program, "--version"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"the server can't run in a network namespace: {trial.stderr}")
    return program


async def read(program, uri, output="yaml"):
    options = ["--read-only", "--toolsets", "core", "--list-output", output]
    command = [*ISOLATED, sys.executable, "-m", "tests.mocks.kubernetes", program, *options]
    server = {"command": command, "env": {"PYTHONPATH": str(Path(__file__).parents[2])}}
    with consent.allow_all():
        documents = await connectors.read(uri, Settings(servers={"kubernetes": server}), Progress())
    return {passage.text: passage.url for document in documents for passage in document.passages}


async def test_a_namespace_is_told_in_sentences_without_its_secrets(program):
    found = await read(program, "kubernetes:shop")
    ready = "The Deployment checkout in the namespace shop has 2 of 3 replicas ready."
    assert found[ready] == "http://127.0.0.1:8001/apis/apps/v1/namespaces/shop/deployments/checkout"
    told = " ".join(found)
    for fact in (
        "14 times, most recently because of OOMKilled",
        "port 8443",
        "report:1.0",
        "BackOff",
    ):
        assert fact in told
    assert PASSWORD not in told


async def test_one_object_or_the_nodes_can_be_named(program):
    assert all(
        "catalog" in text for text in await read(program, "kubernetes:shop/Deployment/catalog")
    )
    assert await read(program, "kubernetes:nodes") == {
        "The Node worker-1 runs Kubernetes v1.34.1, with 4 CPUs and 16Gi of memory.": "http://127.0.0.1:8001/api/v1/nodes/worker-1"
    }


async def test_a_refusal_says_how_to_sign_in(program):
    with pytest.raises(SourceError, match=r"Unauthorized.*Sign in to the cluster"):
        await read(program, "kubernetes:locked")


async def test_a_server_that_prints_tables_is_told_the_option_it_lacks(program):
    with pytest.raises(SourceError, match="--list-output yaml"):
        await read(program, "kubernetes:shop/deployments", output="table")
