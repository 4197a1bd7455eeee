# From the repository's root: docker build -f deploy/Dockerfile -t slowwave .
FROM python:3.14-slim AS build
COPY requirements.lock pyproject.toml README.md /src/
COPY client /src/client
COPY worker /src/worker
COPY api /src/api
RUN python -m venv /opt/slowwave \
 && /opt/slowwave/bin/pip install --no-cache-dir --constraint /src/requirements.lock /src
RUN HF_HOME=/opt/models /opt/slowwave/bin/python -c "\
from slowwave_worker.encoders.embedders import model_files; \
from slowwave_worker.settings import Settings; model_files(Settings())"

FROM python:3.14-slim
RUN useradd --create-home --uid 10001 slowwave
COPY --from=build /opt/slowwave /opt/slowwave
# Its own, so that another embedder can be fetched into it.
COPY --from=build --chown=10001 /opt/models /opt/models
ENV PATH=/opt/slowwave/bin:$PATH HF_HOME=/opt/models SLOWWAVE_HOST=0.0.0.0
USER 10001
EXPOSE 8420
ENTRYPOINT ["slowwave"]
CMD ["web"]
