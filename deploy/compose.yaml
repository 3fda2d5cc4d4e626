# One host, behind that host's own nginx. docs/operating/install.md has the steps.
name: metis

x-metis: &metis
  build: { context: .., dockerfile: deploy/Dockerfile }
  env_file: /etc/metis/metis.env
  environment:
    DATABASE_URL: postgres://metis:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/metis
    REDIS_URL: redis://redis/0
  volumes: ["home:/var/lib/metis"]
  init: true
  restart: unless-stopped
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }

services:
  migrate:
    <<: *metis
    command: metis migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *metis
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 20s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 30s

  worker:
    <<: *metis
    command: celery --quiet -A metis_site worker --concurrency 2

  beat:
    <<: *metis
    command: celery --quiet -A metis_site beat

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: metis
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, metis]
      interval: 5s

  redis:
    image: redis:7
    command: [redis-server, --save, ""] # it holds nothing that the next sweep would not redo
    restart: unless-stopped

volumes:
  home:
  database:
