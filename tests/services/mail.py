"""A mail server on loopback."""

import email
import email.policy
import json
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.services import free_port


@contextmanager
def mailbox():
    """Yields an Airflow connection to it, and the messages that arrive."""
    mails = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    smtp = Controller(Handler(), hostname="127.0.0.1", port=free_port())
    smtp.start()
    extra = {"disable_ssl": True, "disable_tls": True, "from_email": "airflow@example.edu"}
    try:
        yield (
            json.dumps(
                {"conn_type": "smtp", "host": "127.0.0.1", "port": smtp.port, "extra": extra}
            ),
            mails,
        )
    finally:
        smtp.stop()
