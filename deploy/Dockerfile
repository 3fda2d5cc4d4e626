# From the top of the checkout: docker build -f deploy/Dockerfile -t metis .
FROM python:3.11-slim AS build
WORKDIR /src
COPY requirements/production.txt .
RUN python -m venv /opt/metis/venv && /opt/metis/venv/bin/pip install --no-cache-dir -r production.txt
COPY . .
RUN /opt/metis/venv/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
# For `metis backup` and `metis restore`.
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --system --user-group --uid 900 --home-dir /var/lib/metis metis \
    && install -d -o metis -g metis -m 700 /var/lib/metis
COPY --from=build /opt/metis/venv /opt/metis/venv
ENV PATH=/opt/metis/venv/bin:$PATH METIS_HOME=/var/lib/metis/home
# glibc gives each thread a heap of its own, which in Python only wastes memory.
ENV MALLOC_ARENA_MAX=1
USER metis
WORKDIR /var/lib/metis
VOLUME /var/lib/metis
EXPOSE 8000
CMD ["metis", "serve", "--host", "0.0.0.0", "--workers", "2"]
