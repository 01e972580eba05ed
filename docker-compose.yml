# Put PNPE_API_KEY and any other settings in a file .env beside this one, then: docker compose up
# More workers: docker compose up --detach --scale worker=3
# This file needs Compose 2.24 or later.
name: pnpe

x-database-url: &database-url postgresql://pnpe:${POSTGRES_PASSWORD:-pnpe}@database/pnpe

# Docker keeps a log for ever unless told otherwise, and every request writes a line.
x-logging: &logging
  driver: json-file
  options:
    max-size: 20m
    max-file: "5"

x-pnpe: &pnpe
  build: .
  init: true
  restart: unless-stopped
  logging: *logging
  env_file:
    - path: .env
      required: false
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: pnpe
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-pnpe} # only these containers can reach it
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pnpe]
      interval: 2s
      start_period: 1m

  api:
    <<: *pnpe
    command: [serve, --host=0.0.0.0, --workers=0]
    environment:
      PNPE_DATABASE_URL: *database-url
      PNPE_API_KEY: ${PNPE_API_KEY:-} # without it, the API says so and does not start
    ports:
      - ${PNPE_PUBLISH:-127.0.0.1:8000}:8000

  worker:
    <<: *pnpe
    command: [worker]
    environment:
      PNPE_DATABASE_URL: *database-url
    healthcheck:
      disable: true # it has no port; the API's pnpe_trainers metric counts the live ones

volumes:
  database:
