# The same without the host's network. To use it, add this to .env:
#
#   COMPOSE_FILE=compose.ports.yaml
#
# The relay's range of ports is not published, so where one player needs the relay, both use it.

name: tickseal

services:
  tickseal:
    extends:
      file: compose.yaml
      service: tickseal
    network_mode: bridge
    ports:
      - 80:80
      - 443:443
      - 3478:3478
      - 3478:3478/udp

volumes:
  data:
