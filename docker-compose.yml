# Needs a .env file with FEATSIEVE_API_KEYS and REDIS_PASSWORD. docs/deploying.md shows how to make one.
name: featsieve

x-featsieve: &featsieve
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  env_file:
    - path: .env
      required: false
  volumes:
    - cells:/var/lib/featsieve
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis:
      condition: service_healthy

x-stores: &stores
  FEATSIEVE_REDIS: redis://:${REDIS_PASSWORD:?set it in .env, see docs/deploying.md}@redis:6379/0
  FEATSIEVE_STORAGE: ${FEATSIEVE_STORAGE:-/var/lib/featsieve/cells}
  # Docker keeps both volumes on one disk.
  FEATSIEVE_REDIS_DISK: /var/lib/featsieve

services:
  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # Redis does not read sizes such as 2GiB or 1.5GB, so it is given the number of bytes.
    entrypoint:
      - sh
      - -c
      - |
        bytes=$$(echo "$$MEMORY" | awk '{
          size = tolower($$0); gsub(/ /, "", size); if (size !~ /^[0-9.]+([kmgt]i?)?b?$$/) exit 1
          unit = size; sub(/^[0-9.]+/, "", unit); bytes = substr(size, 1, length(size) - length(unit))
          for (i = index("kmgt", substr(unit "b", 1, 1)); i > 0; i--) bytes *= unit ~ /i/ ? 1024 : 1000
          printf "%.0f", bytes
        }') || { echo "FEATSIEVE_REDIS_MEMORY must be a size such as 500MB or 2GiB." >&2; exit 1; }
        exec docker-entrypoint.sh "$$@" --maxmemory "$$bytes"
      - sh
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env, see docs/deploying.md}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --rdbcompression
      - "no"
      - --maxmemory-policy
      - noeviction
    environment:
      MEMORY: ${FEATSIEVE_REDIS_MEMORY:-4GiB}
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env, see docs/deploying.md}
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 5m

  api:
    <<: *featsieve
    command: [api]
    environment:
      <<: *stores
      FEATSIEVE_API_KEYS: ${FEATSIEVE_API_KEYS:?set it to tenant:key in .env, see docs/deploying.md}
      FEATSIEVE_HOST: 0.0.0.0
      FEATSIEVE_PORT: 8000
    ports:
      - ${FEATSIEVE_HOST:-127.0.0.1}:${FEATSIEVE_PORT:-8000}:8000

  worker:
    <<: *featsieve
    command: [worker]
    environment:
      <<: *stores
      FEATSIEVE_WORKERS: ${FEATSIEVE_WORKERS:-1}
    deploy:
      replicas: 2
    # The image's check is the API's. /readyz and /metrics count the workers.
    healthcheck:
      disable: true

volumes:
  cells:
  redis:
