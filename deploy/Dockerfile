# Every image of Emberpod; docs/images.md describes the targets. The context is the repository.

ARG BASE_IMAGE=debian:trixie-slim
# Debian has no Node.js 22. Only /usr/local is taken from this image.
ARG NODE_IMAGE=node:22-trixie-slim

FROM ${NODE_IMAGE} AS node

FROM ${BASE_IMAGE} AS base
COPY deploy/install-debs /usr/local/sbin/


FROM base AS build
WORKDIR /src
COPY scripts/install-packages scripts/
RUN scripts/install-packages build && install-debs ccache
COPY . .
# What the programs report as their version, in place of the one in the source.
ARG BUILD_VERSION
ARG BUILD_CFLAGS=-O2
# The last command lists the packages whose libraries the programs load.
RUN --mount=type=cache,id=emberpod-ccache,target=/var/cache/ccache \
    CCACHE_DIR=/var/cache/ccache PATH=/usr/lib/ccache:$PATH make -j"$(nproc)" programs \
        CFLAGS="$BUILD_CFLAGS" ${BUILD_VERSION:+CPPFLAGS="-DEMBERPOD_VERSION=\\\"$BUILD_VERSION\\\""} \
    && mv build/bin /programs && rm -r build && strip --strip-debug /programs/* \
    && objdump -p /programs/* | sed -n 's|^ *NEEDED *|*/|p' | sort -u | xargs dpkg --search \
        | cut -d: -f1 | sort -u >/libraries


FROM base AS services
COPY --from=build /libraries /usr/share/emberpod/
RUN install-debs ca-certificates $(cat /usr/share/emberpod/libraries) \
    && useradd --uid 10001 --no-log-init --home-dir /nonexistent emberpod
COPY --from=build /programs/ /usr/local/bin/
USER 10001:10001


# `emberpod usage export` has pyarrow write its files, which no service needs.
FROM services AS usage-export
USER 0:0
COPY deploy/parquet/requirements.txt /opt/parquet/
RUN install-debs python3-venv && python3 -m venv /opt/parquet \
    && /opt/parquet/bin/pip install --no-cache-dir --requirement /opt/parquet/requirements.txt
COPY deploy/parquet/emberpod_parquet.py /opt/parquet/bin/emberpod-parquet
ENV PATH=/opt/parquet/bin:$PATH
USER 10001:10001


# No sandbox image has a command: the agent is put into it when a pod starts.
FROM base AS tools
RUN install-debs ca-certificates curl gcc git less libc6-dev libstdc++6 make netbase procps \
        python3 python3-pip python3-venv python-is-python3 unzip xz-utils \
    && useradd --uid 1001 --create-home --shell /bin/bash user \
    && install -d -o user -g user /workspace
COPY --from=node /usr/local/ /usr/local/
COPY deploy/sandbox/gitconfig deploy/sandbox/pip.conf /etc/
# It would replace the PS1 that a terminal is given.
RUN rm /etc/bash.bashrc
ENV PATH=/home/user/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    USER=user LOGNAME=user LANG=C.UTF-8 NPM_CONFIG_PREFIX=/home/user/.local \
    NODE_OPTIONS=--disable-warning=UNDICI-EHPA
WORKDIR /workspace

FROM tools AS sandbox-slim
USER 1001:1001


FROM tools AS all-tools
RUN install-debs cargo g++ gh golang-go jq openssh-client pkg-config python3-dev ripgrep rustc \
        rust-src wget zip
COPY deploy/sandbox/requirements.txt deploy/sandbox/npm-packages.txt /usr/share/emberpod/
RUN pip install --no-cache-dir --ignore-installed --root-user-action=ignore \
        --requirement /usr/share/emberpod/requirements.txt
# The desktop has Debian's Chromium for Puppeteer and Playwright to drive.
RUN PUPPETEER_SKIP_DOWNLOAD=true npm install --global --prefix /usr/local --cache /tmp/npm \
        --no-audit --no-fund $(cat /usr/share/emberpod/npm-packages.txt) \
    && rm -r /tmp/npm
# Its Python parts use what is installed above, where the versions agree.
ARG TOOLKIT_PARTS=all
RUN --mount=type=bind,source=deploy/sandbox,target=/mnt \
    PIP_NO_CACHE_DIR=1 NPM_CONFIG_CACHE=/tmp/npm /mnt/install-toolkit $TOOLKIT_PARTS && rm -rf /tmp/npm
# Scripts find the global packages. Claude Code cannot update itself on a read-only root.
ENV NODE_PATH=/usr/local/lib/node_modules DISABLE_AUTOUPDATER=1 \
    PATH=$PATH:/opt/emberpod/bin JUPYTER_PATH=/opt/emberpod/share/jupyter

FROM all-tools AS sandbox
USER 1001:1001


FROM all-tools AS desktop
RUN install-debs chromium fonts-dejavu-core fonts-liberation fonts-noto-color-emoji openbox scrot \
        fonts-wqy-microhei python3-pil python3-xlib x11-utils x11vnc xdotool xfonts-base xterm xvfb
COPY deploy/sandbox/start-desktop /usr/local/bin/
COPY deploy/sandbox/chromium-flags /etc/chromium.d/emberpod
ENV DISPLAY=:0 PUPPETEER_EXECUTABLE_PATH=/usr/bin/chromium
USER 1001:1001


# `emberpod up` in a container, for deploy/compose.yaml. Its sandboxes see this image's /usr.
FROM tools AS local
COPY --from=build /libraries /usr/share/emberpod/
RUN mkdir -p /etc/postgresql-common/createcluster.d \
    && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/none.conf \
    && install-debs bubblewrap postgresql redis-tools $(cat /usr/share/emberpod/libraries) \
    && install -d -o user -g user /var/lib/emberpod
RUN --mount=type=bind,source=deploy/sandbox,target=/mnt \
    PIP_NO_CACHE_DIR=1 NPM_CONFIG_CACHE=/tmp/npm /mnt/install-toolkit && rm -rf /tmp/npm
COPY --from=build /programs/ /usr/local/bin/
ENV EMBERPOD_DIR=/var/lib/emberpod LOCAL_TOOLKIT_DIR=/opt/emberpod
USER 1001:1001
CMD ["emberpod", "up", "--host", "0.0.0.0"]
