# Runs the project in this folder. In a project of your own, use this file and .dockerignore as they are.
FROM node:26 AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts
RUN ln -s "$(node -p "path.join(require.resolve('weir-streams/package.json'), '../bin/weir.js')")" weir
# The runner cannot write to /app, so generated types must be up to date.
RUN if find schemas | grep -qE '[.](avsc|proto|schema.json)$'; then node weir schemas types; fi

FROM node:26-slim
ENV NODE_ENV=production WEIR_DATA=/data NODE_COMPILE_CACHE=/data/code
WORKDIR /app
COPY --from=build /app .
RUN install -d -o node -g node /data
VOLUME /data
# The image's user "node", by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 9464
# With no shell or npm in between, SIGTERM reaches the runner, which commits and stops.
ENTRYPOINT ["node", "weir"]
CMD ["run", "--port", "9464", "--host", "0.0.0.0"]
