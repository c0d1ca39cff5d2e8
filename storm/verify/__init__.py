"""Check any cited Markdown against the pages and files that it cites."""

from storm.verify.report import Report, verify_file

__all__ = ["Report", "verify_file"]
