"""The server's own log, which holds no patient data."""

import logging
import traceback
from typing import Any


class Discreet(logging.Formatter):
    """Gives an error's type and place but not its text, which may quote a row or a query."""

    def formatException(self, ei: Any) -> str:
        kind, _, stack = ei
        return "".join([*traceback.format_tb(stack), kind.__name__])

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None
        if record.name.startswith("django."):  # Django's messages quote the address
            record.msg, record.args = "Request failed with status %s", (getattr(record, "status_code", "unknown"),)
        return super().format(record)


def keep_log(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setLevel(level)
    handler.setFormatter(Discreet("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    levels = {"pryless": logging.INFO, "django": logging.ERROR, "axes": logging.ERROR, "waitress.queue": logging.ERROR}
    for name, least in levels.items():
        logger = logging.getLogger(name)
        logger.handlers = []
        logger.setLevel(least)
