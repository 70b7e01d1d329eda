"""Console sessions. Their cookies are signed and not stored; only a sign-out is, until its cookie would expire."""

from tickwork.instants import Instant
from tickwork.runtime.transaction import Transaction
from tickwork.store import sign_outs


def sign_out(tx: Transaction, signature: str, expiry: Instant) -> None:
    sign_outs.add(tx.connection, signature, expiry)


def is_signed_out(tx: Transaction, signature: str) -> bool:
    return sign_outs.has(tx.connection, signature)
