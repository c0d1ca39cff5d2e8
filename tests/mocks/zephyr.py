"""A small body of documents on an invented product, for whole runs."""

from pathlib import Path

TOPIC = "Zephyr queue"
FILES = {
    "overview.md": """# Zephyr queue

Zephyr is a durable message queue for small teams.
Zephyr was designed to prevent the loss of jobs when a worker crashes.
Older queues kept jobs in memory, and a restart lost everything in flight.

## History

Mara Lindqvist started the Zephyr project in 2019 at a shipping firm in Gothenburg.[1]
The first public release of Zephyr came out in March 2020.
A foundation took over the code and the trademark in 2023.[2][3]
""",
    "design.md": """# Zephyr design

## Storage

The Zephyr queue appends every message to a journal on disk before replying.
The ring buffer holds 4096 slots.
Old segments are compacted by a background thread each night.

## Network

The Zephyr server listens on port 9443.
Clients authenticate with short-lived certificates.
A cluster does not require a separate coordinator.

```python
# comment
x = 0.9
first = queue.slots[1]
```
""",
    "operations.md": """# Running the Zephyr queue

Operators upgrade a Zephyr cluster by restarting followers before the leader.
Metrics are exported in the Prometheus text format.
Backups are ordinary copies of the data folder.

## Limits

A single message may be at most 16 megabytes in size.
Reviewers criticised the slow recovery of very large journals.
Commercial support costs 900 euros a year for each cluster.
""",
}


def write(folder="docs") -> Path:
    root = Path(folder)
    root.mkdir(parents=True, exist_ok=True)
    for name, text in FILES.items():
        (root / name).write_text(text)
    return root
