"""API keys. Only their hashes are stored, in Redis, so that publishing never waits on Qdrant."""

import hashlib
import secrets
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace
from redis import Redis

from slowwave.fields import Scope
from slowwave_worker.errors import NotFound

KEYS = "slowwave:keys"


class StoredKey(msgspec.Struct, frozen=True):
    hash: str
    tenant: str
    scopes: list[Scope]  # none once revoked: the hash stays, so that a restore cannot revive it
    name: str
    created_at: datetime

    @property
    def id(self) -> str:
        return self.hash[:12]


def new_secret() -> str:
    return f"sw_{secrets.token_urlsafe(32)}"


def hash_of(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


class Keyring:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def add(self, key: StoredKey) -> bool:
        return bool(self._redis.hsetnx(KEYS, key.hash, msgspec.json.encode(key)))

    def lend(self, key: StoredKey, lifetime: timedelta) -> None:
        """Add a key that expires by itself, and is not listed."""
        self._redis.set(f"{KEYS}:{key.hash}", msgspec.json.encode(key), ex=lifetime)

    def find(self, secret: str) -> StoredKey | None:
        entry = self._redis.hget(KEYS, hashed := hash_of(secret)) or self._redis.get(
            f"{KEYS}:{hashed}"
        )
        key = msgspec.json.decode(entry, type=StoredKey) if entry else None
        return key if key and key.scopes else None

    def all(self, tenant: str | None) -> list[StoredKey]:
        keys = (msgspec.json.decode(entry, type=StoredKey) for entry in self._redis.hvals(KEYS))
        return sorted((k for k in keys if tenant in (None, k.tenant)), key=lambda k: k.created_at)

    def revoke(self, tenant: str | None, key_id: str) -> None:
        key = next((key for key in self.all(tenant) if key.id == key_id and key.scopes), None)
        if key is None:
            raise NotFound("there is no key with that id")
        self._redis.hset(KEYS, key.hash, msgspec.json.encode(replace(key, scopes=[])))
