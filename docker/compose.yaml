# Airflow on Celery workers, with a made-up site and an OpenSearch that stands in for GRACC.
# It has no default secret: run docker/secrets.sh first.
name: corehours

x-airflow: &airflow
  build: {context: .., dockerfile: docker/Dockerfile}
  volumes: ["data:/data"]
  restart: unless-stopped
  depends_on:
    prepare: {condition: service_completed_successfully}
  environment:
    COREHOURS_CONFIG: /data/site/corehours.toml
    COREHOURS_GRACC: http://opensearch:9200
    ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run docker/secrets.sh}
    AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
    AIRFLOW__API__SECRET_KEY: ${SECRET_KEY:?run docker/secrets.sh}
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run docker/secrets.sh}
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run docker/secrets.sh}@redis:6379/0
    AIRFLOW__CELERY__WORKER_CONCURRENCY: "2"
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run docker/secrets.sh}
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /data/passwords.json
    AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST: >-
      [{"name": "corehours", "classpath": "corehours_airflow.bundle.CorehoursDags", "kwargs": {}}]
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run docker/secrets.sh}@postgres:5432/postgres
    AIRFLOW__LOGGING__BASE_LOG_FOLDER: /data/logs

services:
  postgres:
    image: postgres:15.14-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/secrets.sh}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1], interval: 5s, retries: 30}

  redis:
    image: redis:7.2.10-bookworm
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?run docker/secrets.sh}"]

  # It holds only made-up jobs, and publishes no port.
  opensearch:
    image: opensearchproject/opensearch:2.19.1
    restart: unless-stopped
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms512m -Xmx512m
    healthcheck: {test: [CMD, curl, -fs, "http://127.0.0.1:9200"], interval: 5s, retries: 60}

  prepare:
    <<: *airflow
    restart: "no"
    entrypoint: [python, /opt/corehours/prepare.py]
    depends_on:
      postgres: {condition: service_healthy}
      opensearch: {condition: service_healthy}
      redis: {condition: service_started}

  api-server:
    <<: *airflow
    command: [api-server]
    ports: ["127.0.0.1:8080:8080"]

  scheduler:
    <<: *airflow
    command: [scheduler, --skip-serve-logs]

  dag-processor:
    <<: *airflow
    command: [dag-processor]

  worker:
    <<: *airflow
    command: [celery, worker, --skip-serve-logs]
    deploy: {replicas: 2}

volumes:
  data:
  postgres:
