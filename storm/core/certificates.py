"""The certificates that pages, searches and models all trust."""

import os
import ssl
from functools import cache

import truststore

from storm.core.errors import UsageError


@cache  # slow to load
def _context(file: str | None, folder: str | None, http2: bool) -> ssl.SSLContext:
    if not (file or folder):
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:  # on macOS and Windows, truststore wouldn't read these variables
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError:
        raise UsageError(
            f"SSL_CERT_FILE names {file}, which is missing or holds no PEM certificates. Correct "
            "it, or unset it to trust the system's certificates."
        ) from None


def trusted(http2: bool) -> ssl.SSLContext:
    """Those that SSL_CERT_FILE or SSL_CERT_DIR names, or else the system's.

    A client writes into its context which protocols it offers, so only like clients share one.
    """
    file, folder = (os.environ.get(f"SSL_CERT_{name}") or None for name in ("FILE", "DIR"))
    return _context(file, folder, http2)
