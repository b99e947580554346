FROM python:3.12-slim

COPY pyproject.toml README.md /src/
COPY desk /src/desk
COPY ingest /src/ingest
COPY release_notes /src/release_notes
RUN pip install --no-cache-dir '/src[postgres]' && rm -r /src \
    && useradd --create-home desk && install -d -o desk -m 700 /data /models

USER desk
ENV DESK_HOME=/data HF_HOME=/models
EXPOSE 8000
ENTRYPOINT ["desk"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
