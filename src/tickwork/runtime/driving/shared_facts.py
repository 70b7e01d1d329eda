"""Facts of which the store has one value though nodes may differ: their address, and their zone and holiday data.

A node that has the stored value confirms it at each beat. Once no node does, another puts its own in its place.
"""

import logging

from tickwork.instants import SECOND
from tickwork.runtime.transaction import Transaction
from tickwork.runtime.triggers import callbacks, trigger_sync
from tickwork.schedule.public_holidays import holiday_data_version
from tickwork.store import facts
from tickwork.zones import zone_data_version

UNCONFIRMED = 15 * SECOND
"""Three beats."""

log = logging.getLogger("tickwork")


def follow_base_url(tx: Transaction, ours: str | None) -> None:
    """So that webhooks are not left calling a node that is gone."""
    if ours and _takes_over(tx, "base url", facts.get(tx.connection, facts.BASE_URL) == ours):
        log.warning("The node that callback URLs led to is gone. They now lead to %s.", ours)
        callbacks.serve_at(tx, ours)


def follow_time_data(tx: Transaction) -> bool:
    """Whether this node may fire triggers. With other data than their due times rest on, it could fire a day twice."""
    ours = {facts.ZONE_DATA: zone_data_version(), facts.HOLIDAY_DATA: holiday_data_version() or "none"}
    same = all(facts.get(tx.connection, fact) == version for fact, version in ours.items())
    if not _takes_over(tx, "time data", same):
        return same
    log.info("No node has the earlier zone and holiday data any more; working out due times again.")
    for fact, version in ours.items():
        facts.put(tx.connection, fact, version)
    trigger_sync.plan_all(tx)
    return True


def _takes_over(tx: Transaction, subject: str, same: bool) -> bool:
    """Confirm the stored value if it is the `same` as ours. If not, say whether ours is now to replace it."""
    # Nodes that have the value use another lock than those that lack it, so that no confirmation is crowded out.
    if not tx.runtime.database.try_lock(tx.connection, f"{'confirming' if same else 'replacing'} {subject}"):
        return False
    fact = f"{subject} confirmed"
    if not same and abs(tx.now - (facts.get_instant(tx.connection, fact) or 0)) < UNCONFIRMED:
        return False
    facts.put(tx.connection, fact, tx.now)
    return not same
