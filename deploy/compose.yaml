# Put SLOWWAVE_ADMIN_KEY, and any other settings, in deploy/.env. Then:
#   docker compose -f deploy/compose.yaml up --build
name: slowwave

x-slowwave: &slowwave
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 20s
  env_file: [{ path: .env, required: false }]
  environment:
    REDIS_URL: redis://redis:6379/0
    QDRANT_URL: http://qdrant:6333
    SLOWWAVE_ADMIN_KEY: ${SLOWWAVE_ADMIN_KEY:?make one with openssl rand -hex 32}
  depends_on:
    redis: { condition: service_healthy }
    qdrant: { condition: service_healthy }
  networks: [default, stores]

# A worker or a beat exits if its loop stops, so what is left to check is its way to the broker.
x-reaches-redis: &reaches-redis
  test: [CMD, python, -c, "import os, redis; redis.from_url(os.environ['REDIS_URL']).ping()"]
  interval: 30s

services:
  web:
    <<: *slowwave
    command: [web]
    ports: ["127.0.0.1:8420:8420"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8420/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *slowwave
    command: [worker]
    healthcheck: *reaches-redis

  beat:
    <<: *slowwave
    command: [beat]
    healthcheck: *reaches-redis

  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --save, "", --maxmemory-policy, noeviction]
    restart: unless-stopped
    volumes: ["redis:/data"]
    networks: [stores]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

  qdrant:
    image: qdrant/qdrant:v1.19.0
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    networks: [stores]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/6333"]
      interval: 5s

networks:
  stores: { internal: true }

volumes:
  redis:
  qdrant:
