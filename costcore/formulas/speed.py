"""The MFU to expect on one node when nothing was measured."""

from costcore.formulas import Numbers

# Assumption: unpacking 4-bit weights costs a quarter of the speed. No table here measures it.
QLORA_SPEED = 0.75


def routing_speed(idle_share: Numbers, sparse_speed: float) -> Numbers:
    """Routing and small expert products slow a model down as more of its weights sit idle for a token."""
    share: Numbers = sparse_speed**idle_share
    return share
