# Build it from the repository's root: docker build -f deploy/Dockerfile -t millrace .
FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN node scripts/install.js && npm pack --pack-destination /tmp

FROM node:24-bookworm-slim
# systemd brings journalctl, which a journal input runs.
RUN apt-get update && apt-get install -y --no-install-recommends systemd && rm -rf /var/lib/apt/lists/*
RUN --mount=from=build,source=/tmp,target=/packed \
  npm install --global --ignore-scripts /packed/millrace-*.tgz && npm cache clean --force
ENTRYPOINT ["millrace"]
CMD ["agent", "/etc/millrace/agent.yaml"]
