"""Save the language reference that ships with Python as text files: real documents for the demo.

python -m benchmarks.reference FOLDER
"""

import sys
from pathlib import Path
from pydoc_data.topics import topics

from storm.core.paths import write_atomic

if __name__ == "__main__":
    for name, text in topics.items():
        write_atomic(Path(sys.argv[1], f"{name}.txt"), text.encode())
