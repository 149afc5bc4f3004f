# Untested. From the repository's root: docker build -f packaging/Dockerfile -t tollgate .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --profile archive --bin tollgate

# Add your agent, and the toolchains that your checks need, in an image of your own on top of this.
FROM debian:trixie-slim
# git needs openssh-client for a repository whose `clone_url` is an ssh address.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --home-dir /var/lib/tollgate tollgate
COPY --from=build /src/target/archive/tollgate /usr/local/bin/
USER tollgate
VOLUME /var/lib/tollgate
WORKDIR /etc/tollgate
ENTRYPOINT ["tini", "--", "tollgate"]
CMD ["serve"]
