# Built from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.14.8-slim-trixie

COPY docker/requirements.txt /tmp/requirements.txt
RUN pip install --no-cache-dir --no-deps --requirement /tmp/requirements.txt

COPY pyproject.toml README.md /tmp/corehours/
COPY src /tmp/corehours/src
COPY plugins /tmp/corehours/plugins
COPY dags /tmp/corehours/dags
COPY transforms /tmp/corehours/transforms
COPY expectations /tmp/corehours/expectations
RUN pip install --no-cache-dir --no-deps /tmp/corehours \
    && useradd --uid 50000 --create-home airflow \
    && install --directory --owner airflow /data

COPY docker/prepare.py /opt/corehours/prepare.py
USER 50000
WORKDIR /data
ENTRYPOINT ["airflow"]
