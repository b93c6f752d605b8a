"""Serves the review page on loopback until it is stopped."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from noisybench.auditing.reviewing import Review, open_for_review
from noisybench.auditing.served.desk import Desk
from noisybench.auditing.served.routes import make_app
from noisybench.contracts import InputError

logger = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Each line would hold the token."""


def listen(desk: Desk, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """With the page's address."""
    try:
        listener = socket.create_server((_LOOPBACK, port))  # werkzeug's own would exit on a port in use
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Give another --port."
        ) from error
    with listener:
        port, token = listener.getsockname()[1], secrets.token_hex(16)
        app = make_app(desk, token, [f"{name}:{port}" for name in (_LOOPBACK, "localhost")])
        server = make_server(_LOOPBACK, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
    return server, f"http://{_LOOPBACK}:{port}/{token}/"


def serve(folder: Path, port: int, opens_browser: bool, announce: Callable[[str], None]) -> Review:
    """Until Ctrl-C. The folder's list and corrected copy are then brought up to date."""
    desk = Desk(open_for_review(folder))
    server, address = listen(desk, port)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    logger.info("The review page is at this address. Each decision is saved at once; press Ctrl-C when you are done.")
    announce(address)
    if opens_browser and _has_screen():
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with threadpool_limits(1):  # the browser needs a core too
        server.serve_forever()
    logger.info("Stopped.")
    return desk.write_files()


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
