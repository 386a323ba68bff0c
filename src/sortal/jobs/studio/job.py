"""Serve the studio to this machine's browser."""

import os
import secrets
import socket
import time
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from sortal.errors import InputError, missing_extra
from sortal.jobs.common.signatures import takes
from sortal.jobs.studio.options import StudioOptions
from sortal.jobs.studio.sources import files_of
from sortal.jobs.studio.web.guard import HOST, Guard

MAX_PORT = 65_535


@takes(StudioOptions)
def studio(options: StudioOptions) -> NoReturn:
    """Print the studio's address, open it in a browser, and serve it until interrupted."""
    if not all(map(find_spec, ("django", "django_htmx", "waitress"))):
        raise missing_extra("The studio", "studio")
    if options.data is not None:
        files_of(options.data)
    with listener(options.port) as sock:
        guard = Guard(sock.getsockname()[1], secrets.token_urlsafe(24), secrets.token_hex(8))
        # A request waits at the socket for what follows, which is slow to import.
        print(f"The studio is at {guard.address}\nPress Ctrl-C to stop it.", flush=True)
        from sortal.jobs.studio.desk import Desk
        from sortal.jobs.studio.web.server import serving

        with Desk(Path(options.output).expanduser()) as desk:
            if options.data is not None:
                folder = desk.open(options.data).workspace.folder
                print(f"Your work is kept in {folder}", flush=True)
            with serving(desk, guard, sock):
                if not options.no_browser:
                    webbrowser.open(guard.address)
                while True:
                    time.sleep(60)  # on Windows, Ctrl-C would not end a wait on a lock


def listener(port: int) -> socket.socket:
    if not isinstance(port, int) or not 0 <= port <= MAX_PORT:
        raise InputError(f"--port must be a whole number up to {MAX_PORT}; got {port}.")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used: {why}. Give another to --port.") from None
