FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/harweb && /opt/harweb/bin/pip install --no-cache-dir '/source[esphome]'

FROM python:3.11-slim
COPY --from=build /opt/harweb /opt/harweb
RUN useradd --uid 10001 --create-home harweb && install -d -o harweb -m 700 /data
ENV PATH=/opt/harweb/bin:$PATH HARWEB_DATA_DIR=/data PYTHONUNBUFFERED=1
USER harweb
VOLUME /data
EXPOSE 8000
CMD ["harweb", "serve", "--host", "0.0.0.0"]
