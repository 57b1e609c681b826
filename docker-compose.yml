# Fleet mode on one machine. See docs/deployment.md.
#
#   docker compose up --build      then open http://127.0.0.1:8080/ with any user name and the token below
#
# FOR DEVELOPMENT ONLY: the default passwords and token are public, and Kafka has no login.
name: firstfault

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: on-failure
  networks: [backend]

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 2m

x-healthy: &healthy
  condition: service_healthy

x-settings: &settings
  type: bind
  source: ${FIRSTFAULT_CONFIG:-/dev/null}
  target: /etc/firstfault.yaml
  read_only: true
  bind: {create_host_path: false}

x-role: &role
  <<: *confined
  build: .
  # Set it to your own if only you can read the kubeconfig or the settings file.
  user: ${FIRSTFAULT_UID:-10001}
  tmpfs: ["/tmp:mode=1777"]
  volumes: [*settings]
  stop_grace_period: 30s
  healthcheck:
    <<: *check
    test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8080/readyz')"]

x-queue: &queue
  FIRSTFAULT_CONFIG: /etc/firstfault.yaml
  FIRSTFAULT_KAFKA: kafka:9092
  FIRSTFAULT_REDIS: redis://redis:6379/0
  FIRSTFAULT_REDIS_PASSWORD: &redis-password ${FIRSTFAULT_REDIS_PASSWORD:-development-only}

x-database: &database
  FIRSTFAULT_DB: postgresql://firstfault@postgres/firstfault
  PGPASSWORD: &postgres-password ${FIRSTFAULT_POSTGRES_PASSWORD:-development-only}

services:
  kafka:
    <<: *confined
    image: apache/kafka:4.4.0
    user: appuser
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_HEAP_OPTS: -Xms256m -Xmx512m
      LOG_DIR: /tmp/logs
    # The JVM loads its compression libraries from /tmp, and the image writes its configuration at each start.
    tmpfs: ["/tmp:exec,mode=1777"]
    volumes: ["kafka:/var/lib/kafka/data", /opt/kafka/config]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]

  redis:
    <<: *confined
    image: redis:8.2.2-alpine
    user: redis
    command: [redis-server, --requirepass, *redis-password]
    environment:
      REDISCLI_AUTH: *redis-password
    volumes: ["redis:/data"]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  postgres:
    <<: *confined
    image: postgres:17.6-alpine
    user: postgres
    environment:
      POSTGRES_USER: firstfault
      POSTGRES_PASSWORD: *postgres-password
    tmpfs: ["/tmp:mode=1777", "/var/run/postgresql:mode=1777"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      # Over TCP, since the server that sets a new database up has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=firstfault]

  ingest:
    <<: *role
    entrypoint: [sh, -ec]
    command:
      - |
        if [ -f "$$KUBECONFIG" ]; then
          exec firstfault ingest --cluster "$${FIRSTFAULT_CLUSTER:-cluster}" --listen 8080
        fi
        recording=$$(python -c 'from importlib.resources import files; print(files("firstfault") / "demo.jsonl.gz")')
        exec firstfault ingest "$$recording" --cluster demo
    environment:
      <<: *queue
      FIRSTFAULT_CLUSTER: ${FIRSTFAULT_CLUSTER:-}
      KUBECONFIG: /etc/kubeconfig
    volumes:
      - *settings
      - <<: *settings
        source: ${FIRSTFAULT_KUBECONFIG:-/dev/null}
        target: /etc/kubeconfig
    networks: [backend, outside]
    depends_on: {kafka: *healthy, redis: *healthy}

  worker:
    <<: *role
    command: [worker, --listen, "8080"]
    environment:
      <<: [*queue, *database]
    depends_on: {kafka: *healthy, redis: *healthy, postgres: *healthy}

  serve:
    <<: *role
    command: [serve, --listen, "0.0.0.0:8080"]
    environment:
      <<: [*queue, *database]
      FIRSTFAULT_EXEC: docker compose -p firstfault exec serve
      FIRSTFAULT_WEB_TOKEN: ${FIRSTFAULT_WEB_TOKEN:-development-only-token}
      # Only with a cluster, so that the recording stays out of your Slack.
      FIRSTFAULT_SLACK_CHANNEL: ${FIRSTFAULT_KUBECONFIG:+${FIRSTFAULT_SLACK_CHANNEL:-}}
      SLACK_BOT_TOKEN: ${FIRSTFAULT_KUBECONFIG:+${SLACK_BOT_TOKEN:-}}
      SLACK_APP_TOKEN: ${FIRSTFAULT_KUBECONFIG:+${SLACK_APP_TOKEN:-}}
      SLACK_WEBHOOK_URL: ${FIRSTFAULT_KUBECONFIG:+${SLACK_WEBHOOK_URL:-}}
    ports: ["127.0.0.1:${FIRSTFAULT_WEB_PORT:-8080}:8080"]
    networks: [backend, outside]
    depends_on: {redis: *healthy, postgres: *healthy}

networks:
  backend: {internal: true}
  outside:

volumes:
  kafka:
  redis:
  postgres:
