ARG BUILD_IMAGE=rust:1.95-slim-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p tickseal

FROM ${BASE_IMAGE}
RUN install -d -o 10001 -g 10001 -m 700 /data
COPY --from=build /src/target/release/tickseal /usr/local/bin/
USER 10001:10001
ENV TICKSEAL_LISTEN=0.0.0.0 TICKSEAL_DATA_DIR=/data
VOLUME /data
EXPOSE 8080/tcp 3478/udp 3478/tcp 5349/tcp
ENTRYPOINT ["tickseal"]
CMD ["serve"]
