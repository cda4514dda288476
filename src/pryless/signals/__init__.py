"""Evidence about a look, one family a file: its SQL, its prior and its sentence."""

from pryless.signals import care, conduct, crowds, outliers, patterns, peers, relation, service, slips, strangers
from pryless.signals.signal import Signal

BASE = Signal("base_rate", "base", "base_share", "'Very few looks are improper, so each starts from long odds'")

# In the order in which an officer is told of them.
SIGNALS = (
    *relation.SIGNALS,
    *patterns.SIGNALS,
    *crowds.SIGNALS,
    *peers.SIGNALS,
    *conduct.SIGNALS,
    *strangers.SIGNALS,
    *care.SIGNALS,
    *service.SIGNALS,
    *slips.SIGNALS,
    *outliers.SIGNALS,
    BASE,
)
MARKS = (*conduct.MARKS, *strangers.MARKS, *outliers.MARKS)
OF_ONE = tuple(signal.name for signal in SIGNALS if signal.about == "one patient")
OF_MANY = tuple(signal.name for signal in SIGNALS if signal.about == "many patients")

__all__ = ["BASE", "MARKS", "OF_MANY", "OF_ONE", "SIGNALS", "Signal"]
