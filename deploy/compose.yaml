# tickseal on the host's network. Settings go in a file .env beside this one:
#
#   TICKSEAL_DOMAIN=game.example

name: tickseal

services:
  tickseal:
    build: ..
    env_file: .env
    network_mode: host
    volumes:
      - data:/data
    restart: unless-stopped
    # Matches get TICKSEAL_DRAIN_TIMEOUT to end, which is 60 s unless you change it.
    stop_grace_period: 75s
    read_only: true
    tmpfs: /tmp
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    logging:
      driver: json-file
      options:
        max-size: 10m

volumes:
  data:
