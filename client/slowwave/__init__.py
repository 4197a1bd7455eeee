"""The client for Slowwave, long-term memory for chat backends."""

from slowwave.clients import AsyncClient, Client
from slowwave.inbox import Inbox
from slowwave.problems import SlowwaveError
from slowwave.replies import Memory, Recalled

__all__ = ["AsyncClient", "Client", "Inbox", "Memory", "Recalled", "SlowwaveError"]
