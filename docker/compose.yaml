# Apache Kafka and one worker. From this machine, Kafka is at 127.0.0.1:9092.
name: basketwatch

services:
  kafka:
    image: apache/kafka:4.2.1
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

  worker:
    build: { context: .., dockerfile: docker/Dockerfile }
    command: ["worker", "--broker=kafka:9094", "--data=/data", "--config=/etc/basketwatch.toml"]
    volumes: ["worker:/data", "./basketwatch.toml:/etc/basketwatch.toml:ro"]
    restart: on-failure
    depends_on:
      kafka: { condition: service_healthy }

volumes:
  kafka:
  worker:
