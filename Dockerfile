# One image for the coordinator, the node and the operator's commands. See docs/compose.md.
FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt /source

# A new named volume takes the owner and mode of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home loadmesh \
    && install -d -o loadmesh -g loadmesh -m 700 /state /operator /token \
    && install -d -o loadmesh -g loadmesh /data /var/cache/loadmesh

ENV NUMBA_CACHE_DIR=/var/cache/loadmesh \
    LOADMESH_STATE=/state \
    LOADMESH_CREDENTIALS=/operator/operator.json
USER 10001:10001
WORKDIR /home/loadmesh

# This compiles the kernels. The cache is keyed by CPU, so on another kind a container compiles again, and
# numba refuses a cache that it cannot write to: it stays writable, also for whoever is named by `--user`.
RUN python -m loadmesh_node.preload && chmod -R a+rwX /var/cache/loadmesh

# Control, enrolment, a node's neighbours, the API.
EXPOSE 7400 7401 7402 8400
ENTRYPOINT ["loadmesh"]
CMD ["--help"]
