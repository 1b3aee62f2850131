ARG BUILD_IMAGE=docker.io/library/rust:1.95-slim-bookworm

FROM ${BUILD_IMAGE} AS build
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates libcap2-bin
WORKDIR /src
COPY . .
# The caches keep the compiled dependencies, so a later build compiles only tickseal.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --profile dist --locked -p tickseal \
    && install -D target/dist/tickseal /image/usr/bin/tickseal \
    && install -D -m 644 -t /image/usr/share/doc/tickseal LICENSE crates/sandbox/quickjs/LICENSE-*

# All else that it needs: its C libraries, root certificates, and the right to bind 80 and 443.
RUN ldd /image/usr/bin/tickseal | grep -o '/[^ ]*' | xargs cp -L --parents -t /image /etc/ssl/certs/ca-certificates.crt \
    && echo 'hosts: files dns' > /image/etc/nsswitch.conf \
    && install -d -m 1777 /image/tmp \
    && install -d -o 10001 -g 10001 -m 700 /image/data \
    && setcap cap_net_bind_service=+p /image/usr/bin/tickseal

FROM scratch
COPY --from=build /image /
USER 10001:10001
ENV PATH=/usr/bin TICKSEAL_LISTEN=0.0.0.0 TICKSEAL_DATA_DIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 80/tcp 443/tcp 3478/udp 3478/tcp 8080/tcp
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["tickseal", "health"]
ENTRYPOINT ["tickseal"]
CMD ["serve"]
