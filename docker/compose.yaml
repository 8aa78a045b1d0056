# Apache Kafka, two workers and a replay of synthetic sales. From this machine, Kafka is at
# 127.0.0.1:9092, and the workers' pages are at ports 6066 and 6067. They ask for a token:
#   docker compose -f docker/compose.yaml exec worker-1 cat /secrets/token
name: basketwatch

x-basketwatch: &basketwatch
  build: { context: .., dockerfile: docker/Dockerfile }

x-worker: &worker
  <<: *basketwatch
  command:
    - worker
    - --broker=kafka:9094
    - --data=/data
    - --config=/etc/basketwatch.toml
    - --web-host=0.0.0.0
    - --web-token-file=/secrets/token
  restart: on-failure
  stop_grace_period: 60s
  healthcheck:
    test: ["CMD", "python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:6066/healthz')"]
    interval: 10s
    start_period: 120s
  depends_on:
    kafka: { condition: service_healthy }
    token: { condition: service_completed_successfully }

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: OUTSIDE://:9092,CONTROLLER://localhost:9093,INSIDE://:9094
      KAFKA_ADVERTISED_LISTENERS: OUTSIDE://127.0.0.1:9092,INSIDE://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: ["CMD", "/opt/kafka/bin/kafka-topics.sh", "--bootstrap-server=kafka:9094", "--list"]
      interval: 10s
      timeout: 20s
      retries: 12

  token:
    <<: *basketwatch
    entrypoint: ["sh", "-c"]
    command: ["test -s /secrets/token || python -c 'import secrets; print(secrets.token_hex(24))' > /secrets/token"]
    volumes: ["secrets:/secrets"]

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:6066:6066"]
    volumes: ["worker-1:/data", "secrets:/secrets:ro", "./basketwatch.toml:/etc/basketwatch.toml:ro"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:6067:6066"]
    volumes: ["worker-2:/data", "secrets:/secrets:ro", "./basketwatch.toml:/etc/basketwatch.toml:ro"]

  # 120 days of 20 stores, a day every five seconds.
  feed:
    <<: *basketwatch
    entrypoint: ["sh", "-c"]
    command:
      - >-
        basketwatch generate --baskets 240000 --days 120 --stores 20 --items 200 --patterns 60 --size 6 > sales.jsonl
        && basketwatch send sales.jsonl --broker kafka:9094 --speed 17280
    depends_on:
      worker-1: { condition: service_healthy }

volumes:
  kafka:
  secrets:
  worker-1:
  worker-2:
