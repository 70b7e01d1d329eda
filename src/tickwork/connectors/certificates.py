"""TLS contexts and PKCS #12 files. These functions are slow, so call them on a thread."""

from __future__ import annotations

import secrets
import ssl
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tickwork.errors import TickworkError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
    from cryptography.x509 import Certificate


class Pfx(NamedTuple):
    key: PrivateKeyTypes
    chain: list[Certificate]
    """The key's own certificate comes first."""


def read_pfx(data: bytes, password: str | None) -> Pfx:
    from cryptography.hazmat.primitives.serialization import pkcs12

    try:
        key, certificate, others = pkcs12.load_key_and_certificates(
            data, password.encode() if password else None
        )
    except ValueError:
        raise TickworkError(
            "'pfx' cannot be opened: 'password' is wrong, or it is not a PKCS #12 file."
        ) from None
    if key is None or certificate is None:
        raise TickworkError("'pfx' lacks a certificate or its private key. Export it again with both.")
    return Pfx(key, [certificate, *others])


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    """A TLS context that trusts the system's certificate authorities and those in `ca_file`."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    if ca_file is not None:
        try:
            context.load_verify_locations(ca_file)
        except OSError:
            raise TickworkError(f"The ca_file of the settings, {ca_file}, can no longer be read.") from None
    return context


def presenting(data: bytes, password: str | None, ca_file: Path | None) -> ssl.SSLContext:
    """As `trusting`, and it presents the client certificate in this PKCS #12 file."""
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat

    pfx, context = read_pfx(data, password), trusting(ca_file)
    # `ssl` takes a key only from a file. It is encrypted, in case a crash leaves the file behind.
    passphrase = secrets.token_hex(32).encode()
    key = pfx.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(passphrase))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "client.pem")
        path.write_bytes(b"".join([key, *(each.public_bytes(Encoding.PEM) for each in pfx.chain)]))
        try:
            context.load_cert_chain(path, password=passphrase)
        except ssl.SSLError as error:
            raise TickworkError(
                f"The certificate in 'pfx' cannot be used for TLS ({error.reason})."
            ) from None
    return context
