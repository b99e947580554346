"""`desk serve`: the web app, background triage and folder watching in one process."""

import logging
import socket
from contextlib import suppress
from ipaddress import ip_address
from threading import Event, Thread

import uvicorn

from desk.desk import Desk
from desk.triage.worker import STOP_SECONDS, Worker
from desk.web.app import create_app
from ingest.errors import DeskError
from ingest.watch import follow

log = logging.getLogger(__name__)


class Server:
    """Making one takes the port, so that a mistake in it shows before anything has started."""

    def __init__(self, desk: Desk, host: str = "127.0.0.1", port: int = 8000) -> None:
        self.desk = desk
        self._worker = Worker(desk)
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, TypeError) as error:
            raise DeskError(f"Cannot listen on {host} port {port}: {error}. Give another --port or --host.") from error
        # Asyncio does this only for sockets of its own. Without it, a reply's body can wait 40 ms behind its head.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = self._socket.getsockname()[:2]
        name = "localhost" if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        self.is_loopback = ip_address(address).is_loopback
        self.url = f"http://{name}:{port}"
        config = uvicorn.Config(
            create_app(desk, self._worker.announce, [name]),
            ws="none",
            log_config=None,
            access_log=False,  # addresses hold what staff search for
            server_header=False,
            timeout_keep_alive=75,  # longer than a proxy's, or the two can close a connection as it is reused
            timeout_graceful_shutdown=5,
        )
        self._uvicorn = uvicorn.Server(config)

    def first_sign_in(self) -> str | None:
        """A link that holds a new staff token, unless the desk has ever had one."""
        taken = self.desk.tokens.list()
        if not any(token.role == "staff" for token in taken):
            with suppress(DeskError):  # another server on this database was first
                return f"{self.url}/signin#token={self.desk.tokens.create(self.desk.settings.staff_name or 'admin')}"
        return None

    def run(self) -> None:
        """Serve until a signal or `stop`."""
        stopping = Event()
        follower = Thread(target=self._follow, args=(stopping,), name="Following", daemon=True)
        with self._socket, self._worker:
            follower.start()
            try:
                self._uvicorn.run([self._socket])
            finally:
                stopping.set()
                follower.join(STOP_SECONDS)

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def _follow(self, stopping: Event) -> None:
        try:
            self.desk.search("warm up")  # so that the first question does not wait for the model to load
        except DeskError as error:
            log.error("%s", error)
        follow(self.desk.library, stopping)
