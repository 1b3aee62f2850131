# Two nodes, PostgreSQL, Redis and HAProxy on one host. Settings go in a file .env beside this one:
#
#   TICKSEAL_PUBLIC_IP=203.0.113.7
#   STORE_PASSWORD=what `openssl rand -hex 16` prints
#
# docs/guides/cluster.md says how to add HTTPS, and how to upgrade without ending a match.

name: tickseal-cluster

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options:
      max-size: 10m

x-settings: &settings
  TICKSEAL_PUBLIC_IP: ${TICKSEAL_PUBLIC_IP:?set it in .env}
  TICKSEAL_DATABASE_URL: postgres://tickseal:${STORE_PASSWORD:?set it in .env}@172.30.77.3/tickseal
  TICKSEAL_REDIS_URL: redis://:${STORE_PASSWORD}@172.30.77.4
  TICKSEAL_TRUSTED_PROXY: ${TICKSEAL_TRUSTED_PROXY:-172.30.77.2}
  # Longer than your longest match. Keep STOP_GRACE_PERIOD above it.
  TICKSEAL_DRAIN_TIMEOUT: ${TICKSEAL_DRAIN_TIMEOUT:-10m}

x-node: &node
  <<: *service
  build: ../..
  image: tickseal
  env_file: .env
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  stop_grace_period: ${STOP_GRACE_PERIOD:-615s}
  read_only: true
  tmpfs: /tmp
  cap_drop: [ALL]
  cap_add: [NET_BIND_SERVICE]

services:
  balancer:
    <<: *service
    image: docker.io/library/haproxy:3.2
    environment:
      HTTPS: ${HTTPS:-false}
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
      - ./certificate:/certificate:ro
    # It is not root.
    sysctls:
      net.ipv4.ip_unprivileged_port_start: 0
    ports: ["80:80", "443:443"]
    networks:
      default: { ipv4_address: 172.30.77.2 }

  # The relays do not go through the balancer, so each has a port of its own.
  node1:
    <<: *node
    environment:
      <<: *settings
      TICKSEAL_TURN_PORT: 3478
      TICKSEAL_RELAY_PORTS: 49152-57343
    ports: ["3478:3478", "3478:3478/udp"]
    volumes: ["node1:/data"]
    networks:
      default: { ipv4_address: 172.30.77.11 }

  node2:
    <<: *node
    environment:
      <<: *settings
      TICKSEAL_TURN_PORT: 3479
      TICKSEAL_RELAY_PORTS: 57344-65535
    ports: ["3479:3479", "3479:3479/udp"]
    volumes: ["node2:/data"]
    networks:
      default: { ipv4_address: 172.30.77.12 }

  postgres:
    <<: *service
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: tickseal
      POSTGRES_PASSWORD: ${STORE_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which stays closed while the first start sets the database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tickseal]
      interval: 2s
      retries: 30
    networks:
      default: { ipv4_address: 172.30.77.3 }

  redis:
    <<: *service
    image: docker.io/library/redis:7
    # It holds nothing that must last.
    command: [redis-server, --save, "", --requirepass, "${STORE_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${STORE_PASSWORD}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    networks:
      default: { ipv4_address: 172.30.77.4 }

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.77.0/24

volumes:
  node1:
  node2:
  postgres:
