"""Loopback ports that stay the lab's before their servers start, and while they restart."""

import socket
from contextlib import ExitStack


class Ports(ExitStack):
    """Each is bound but not listened on. Linux then gives it only to a server that names it."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptors: list[int] = []  # whoever inherits these keeps the ports

    def reserve(self) -> int:
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        self.descriptors.append(holder.fileno())
        return int(holder.getsockname()[1])
