ARG BASE=python:3.11-slim

FROM $BASE AS build
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt
WORKDIR /src
RUN python3 -m venv /opt/pnpe
# The dependencies first, so that a change of code does not fetch them again.
COPY pyproject.toml constraints.txt ./
RUN touch README.md && /opt/pnpe/bin/pip install . && rm -rf build
COPY README.md ./
COPY app app
COPY pnpe pnpe
COPY pnpe_core pnpe_core
RUN /opt/pnpe/bin/pip install --no-deps --force-reinstall . \
 && /opt/pnpe/bin/pip uninstall --yes pip \
 && cd /opt/pnpe/lib/python*/site-packages \
 && rm -rf pyarrow/include onnx/backend/test \
 && find numba pandas pyarrow scipy sklearn -type d -name tests -prune -exec rm -rf {} +
# The kernels are compiled for this processor, into the package, where any user can read them.
RUN cd / && /opt/pnpe/bin/python -c "import pnpe_core; pnpe_core.warm_up()"

FROM $BASE
# Any user may write to a new volume, because an orchestrator may choose the id. The files are their owner's alone.
RUN useradd --uid 10001 --no-create-home pnpe && install -d -o pnpe -m 1777 /data
COPY --from=build /opt/pnpe /opt/pnpe
# On another kind of processor, a container compiles the kernels as it starts, into XDG_CACHE_HOME.
ENV PATH=/opt/pnpe/bin:$PATH PNPE_DATA_DIR=/data XDG_CACHE_HOME=/tmp/cache
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=3m \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pnpe"]
CMD ["serve", "--host", "0.0.0.0"]
