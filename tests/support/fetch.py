"""Fetches Redis and the embedder once, with progress, before the tests need them."""

from slowwave_worker.encoders.embedders import model_files
from slowwave_worker.settings import Settings
from slowwave_worker.storage.redis.private import find_server

if __name__ == "__main__":
    print("Redis:", find_server())
    print("Embedder:", model_files(Settings())[0])
