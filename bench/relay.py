"""A TCP relay that counts round trips, and can make each one longer."""

import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from select import select
from urllib.parse import urlsplit


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        parts = urlsplit(url)
        self.target = (parts.hostname, parts.port)
        host, port = self.server_address
        self.url = url.replace(f"{parts.hostname}:{parts.port}", f"{host}:{port}")
        self.delay_s = 0.0
        self.round_trips = 0


class _Connection(socketserver.BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        relay, client, is_waiting = self.server, self.request, False
        with suppress(OSError), socket.create_connection(relay.target) as target:
            for side in (client, target):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (speaker := select([client, target], [], [])[0][0]).recv(1 << 20):
                if speaker is client and not is_waiting:
                    relay.round_trips += 1
                    time.sleep(relay.delay_s)
                is_waiting = speaker is client
                (target if speaker is client else client).sendall(data)


@contextmanager
def relayed(url: str) -> Iterator[Relay]:
    with Relay(url) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
