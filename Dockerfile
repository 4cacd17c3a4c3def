ARG BASE=python:3.11-slim

FROM ${BASE} AS build
COPY . /src
RUN python -m venv /opt/featsieve \
    && /opt/featsieve/bin/pip install --no-cache-dir --constraint /src/constraints.txt '/src[lightgbm,stats]'

FROM ${BASE}
# LightGBM links to libgomp.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 featsieve && chmod a+rx /home/featsieve \
    && install -d -o featsieve /var/cache/featsieve /var/lib/featsieve
COPY --from=build /opt/featsieve /opt/featsieve
ENV PATH=/opt/featsieve/bin:$PATH \
    FEATSIEVE_CACHE_DIR=/var/cache/featsieve \
    FEATSIEVE_HOST=0.0.0.0
USER 10001
WORKDIR /home/featsieve
# The kernels are compiled for the building machine's CPU. On another kind, a worker compiles them as it starts.
RUN python -c "from featsieve.warmup import warm; warm()"
EXPOSE 8000
# http.client, unlike urllib, ignores http_proxy.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client, os; api = http.client.HTTPConnection('127.0.0.1', int(os.getenv('FEATSIEVE_PORT') or 8000)); api.request('GET', '/healthz'); exit(api.getresponse().status != 200)"]
ENTRYPOINT ["featsieve"]
CMD ["api"]
