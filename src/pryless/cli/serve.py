"""pryless serve"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option

_FILE = click.Path(path_type=Path, exists=True, dir_okay=False)
_PORT = click.IntRange(0, 65535)


@click.command()
@workspace_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, give --tls-cert or --proxy.")
@click.option("--port", type=_PORT, default=8000, show_default=True, help="0 picks a free port.")
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate chain.")
@click.option("--tls-key", type=_FILE, help="Its key, unless the same file holds it.")
@click.option("--proxy", metavar="ADDRESS", help="The IP address of the proxy that provides TLS.")
@click.option("--watch", type=click.Path(path_type=Path), metavar="DIR", help="Import files that appear in DIR.")
@click.option("--syslog-port", type=_PORT, help="Receive audit messages by syslog on this TCP port.")
@click.option("--syslog-host", default="127.0.0.1", show_default=True, help="Where the syslog receiver listens.")
@click.option("--syslog-cert", type=_FILE, help="The syslog receiver's PEM certificate chain.")
@click.option("--syslog-key", type=_FILE, help="Its key.")
@click.option("--syslog-client-ca", type=_FILE, help="The authority that signs the senders' certificates.")
def command(
    workspace: Path,
    host: str,
    port: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    proxy: str | None,
    watch: Path | None,
    syslog_port: int | None,
    syslog_host: str,
    syslog_cert: Path | None,
    syslog_key: Path | None,
    syslog_client_ca: Path | None,
) -> None:
    """Serve the pages and the API, and keep the analysis up to date."""
    from pryless.errors import Refusal
    from pryless.intake import Syslog
    from pryless.web.server import serve

    syslog = None
    if syslog_port is not None:
        syslog = Syslog(syslog_host, syslog_port, syslog_cert, syslog_key, syslog_client_ca)
    elif syslog_cert or syslog_key or syslog_client_ca:
        raise Refusal("The syslog certificates need --syslog-port.")
    serve(opened(workspace), host, port, certificate=tls_cert, key=tls_key, proxy=proxy, watch=watch, syslog=syslog)
