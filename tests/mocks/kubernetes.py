"""A small cluster's API, for the real kubernetes-mcp-server to read.

`python -m tests.mocks.kubernetes SERVER...` serves it on loopback, and runs the server against it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.mocks.site import Response, Site

PASSWORD = "hunter2-database-password"


def _pod(name, image, memory):
    container = {"name": name, "image": image, "resources": {"limits": {"memory": memory}}}
    return {"containers": [container | {"env": [{"name": "PASSWORD", "value": PASSWORD}]}]}


def _deployment(name, image, memory, ready, replicas):
    spec = {"replicas": replicas, "template": {"spec": _pod(name, image, memory)}}
    return name, {"spec": spec, "status": {"readyReplicas": ready}}


_CHECKOUT = ("checkout", "registry.example/checkout:2.4.1", "256Mi")
_CRASHED = {
    "name": "checkout",
    "restartCount": 14,
    "lastState": {"terminated": {"reason": "OOMKilled"}},
}
_JOB = {"spec": {"template": {"spec": _pod("report", "registry.example/report:1.0", "1Gi")}}}
_NODE = {"nodeInfo": {"kubeletVersion": "v1.34.1"}, "capacity": {"cpu": "4", "memory": "16Gi"}}
OBJECTS = {
    ("apps/v1", "Deployment"): [
        _deployment(*_CHECKOUT, 2, 3),
        _deployment("catalog", "registry.example/catalog:1.9.0", "512Mi", 4, 4),
    ],
    ("apps/v1", "StatefulSet"): [_deployment("orders-db", "postgres:17.2", "2Gi", 1, 1)],
    ("apps/v1", "DaemonSet"): [],
    ("batch/v1", "Job"): [],
    ("batch/v1", "CronJob"): [("report", {"spec": {"schedule": "0 3 * * *", "jobTemplate": _JOB}})],
    ("v1", "Service"): [("checkout", {"spec": {"type": "ClusterIP", "ports": [{"port": 8443}]}})],
    ("v1", "Pod"): [
        (
            "checkout-7d9f",
            {
                "spec": _pod(*_CHECKOUT) | {"nodeName": "worker-1"},
                "status": {"phase": "Running", "containerStatuses": [_CRASHED]},
            },
        )
    ],
    ("v1", "Event"): [
        (
            "checkout-7d9f.1",
            {
                "type": "Warning",
                "reason": "BackOff",
                "message": "Back-off restarting failed container checkout.",
                "involvedObject": {"kind": "Pod", "name": "checkout-7d9f"},
            },
        )
    ],
    ("v1", "Node"): [("worker-1", {"status": _NODE})],
    ("v1", "Secret"): [("database", {"stringData": {"password": PASSWORD}})],
}


def _json(value, status=200):
    return Response(json.dumps(value), status, "application/json")


def _lister(version, kind, objects):
    place = {} if kind == "Node" else {"namespace": "shop"}

    def answer(request):
        wanted = request.query.get("fieldSelector", "").removeprefix("metadata.name=")
        items = [
            {"apiVersion": version, "kind": kind, "metadata": {"name": name, **place}, **fields}
            for name, fields in objects
            if wanted in ("", name)
        ]
        if "as=Table" in request.headers["Accept"]:
            rows = [{"cells": [item["metadata"]["name"]], "object": item} for item in items]
            table = {"columnDefinitions": [{"name": "Name", "type": "string"}], "rows": rows}
            return _json({"apiVersion": "meta.k8s.io/v1", "kind": "Table", **table})
        return _json({"apiVersion": version, "kind": f"{kind}List", "metadata": {}, "items": items})

    return answer


def cluster() -> Site:
    """The namespace `shop` can be read; the namespace `locked` answers 401."""
    site = Site()
    refusal = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 401}
    refused = _json(refusal | {"reason": "Unauthorized", "message": "Unauthorized"}, 401)
    resources = {}
    for (version, kind), objects in OBJECTS.items():
        root, plural = f"/{'api' if version == 'v1' else 'apis'}/{version}", f"{kind.lower()}s"
        about = {"name": plural, "kind": kind, "namespaced": kind != "Node", "verbs": ["list"]}
        resources.setdefault((root, version), []).append(about)
        place = "" if kind == "Node" else "/namespaces/shop"
        site.add(f"{root}{place}/{plural}", _lister(version, kind, objects))
        site.add(f"{root}/namespaces/locked/{plural}", refused)
    for (root, version), found in resources.items():
        site.add(
            root, _json({"kind": "APIResourceList", "groupVersion": version, "resources": found})
        )
    groups = [
        {"name": name, "versions": [{"groupVersion": f"{name}/v1", "version": "v1"}]}
        for name in ("apps", "batch")
    ]
    site.add("/api", _json({"kind": "APIVersions", "versions": ["v1"]}))
    site.add("/apis", _json({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}))
    return site


def main(server: list[str]) -> int:
    with cluster() as site, tempfile.TemporaryDirectory() as folder:
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "mock", "cluster": {"server": site.url}}],
            "contexts": [{"name": "mock", "context": {"cluster": "mock"}}],
            "current-context": "mock",
        }
        path = Path(folder, "kubeconfig")
        path.write_text(json.dumps(kubeconfig))
        return subprocess.call([*server, "--kubeconfig", str(path)])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
