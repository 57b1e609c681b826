ARG BASE=python:3.11.14-slim-bookworm

FROM ${BASE} AS build
RUN pip install --no-cache-dir --disable-pip-version-check uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/firstfault UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM ${BASE}
# The base image has no bytecode for the standard library, and a read-only container cannot keep any.
RUN python -m compileall -q -x '/(site-packages|tests?)/' /usr/local/lib/python3* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/firstfault firstfault \
    && install -d -o firstfault -g firstfault /var/lib/firstfault
COPY --from=build /opt/firstfault /opt/firstfault
ENV PATH=/opt/firstfault/bin:$PATH PYTHONUNBUFFERED=1 XDG_DATA_HOME=/var/lib
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["firstfault"]
CMD ["--help"]
