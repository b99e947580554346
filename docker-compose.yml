# docker compose up                      the desk, a Qdrant server and Ollama
# docker compose --profile team up team  the same on PostgreSQL, with workers (docs/deployment.md)
name: desk

x-settings: &settings
  DESK_CHAT_MODEL: ollama:${CHAT_MODEL:-llama3.1}
  DESK_QDRANT_URL: http://qdrant:6333
  OLLAMA_HOST: http://ollama:11434

x-desk: &desk
  build: .
  restart: unless-stopped
  volumes:
    - data:/data
    - models:/models
    - ${DOCS:-./release_notes}:/docs:ro

x-team: &team
  <<: *desk
  profiles: [team]
  environment:
    <<: *settings
    DESK_DATABASE_URL: postgresql://desk@postgres/desk
    PGPASSWORD: ${POSTGRES_PASSWORD:-}

services:
  desk:
    <<: *desk
    environment: *settings
    ports: ["127.0.0.1:8000:8000"]
    depends_on: [qdrant, pull-model]

  qdrant:
    image: qdrant/qdrant:v1.16.3
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]

  ollama:
    image: ollama/ollama:0.24.0
    restart: unless-stopped
    environment:
      OLLAMA_NO_CLOUD: "1"
    volumes: ["ollama:/root/.ollama"]
    healthcheck:
      test: [CMD, ollama, list]
      interval: 5s
      retries: 20

  # The desk quotes its sources until the download ends.
  pull-model:
    image: ollama/ollama:0.24.0
    command: [pull, "${CHAT_MODEL:-llama3.1}"]
    environment:
      OLLAMA_HOST: http://ollama:11434
    depends_on:
      ollama: { condition: service_healthy }

  team:
    <<: *team
    ports: ["127.0.0.1:8001:8000"]
    depends_on: [worker]

  worker:
    <<: *team
    command: [worker]
    volumes: ["models:/models"]
    deploy: { replicas: 2 }
    depends_on:
      postgres: { condition: service_healthy }
      qdrant: { condition: service_started }
      pull-model: { condition: service_started }

  # Refuses to start until POSTGRES_PASSWORD is set.
  postgres:
    image: postgres:17
    profiles: [team]
    restart: unless-stopped
    environment:
      POSTGRES_USER: desk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, desk]
      interval: 5s
      retries: 20

volumes:
  data:
  models:
  ollama:
  postgres:
  qdrant:
