PYTHON ?= python3
BIN := .venv/bin
INSTALL = -m pip install --quiet --disable-pip-version-check
# pip does this for every install but an editable one.
BYTECODE = $(BIN)/python -m compileall -q cli coordinator node shared

.PHONY: install demo test lint bench proto

install: .venv/.product

demo: .venv/.product
	$(BIN)/loadmesh demo --out out/demo

# Many tests wait for other processes, so there is one more worker than a small machine has cores.
test: .venv/.development
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# BENCH="solvers reading" runs a part.
bench: .venv/.development .venv-peers/.installed
	$(BIN)/python -m benchmarks --peers .venv-peers/bin/python $(BENCH)

# Generated with the oldest protobuf that pyproject.toml allows, so that the code imports with all of them.
proto:
	$(PYTHON) -m venv .venv-protoc
	.venv-protoc/bin/python $(INSTALL) grpcio-tools==1.71.0
	.venv-protoc/bin/python -m grpc_tools.protoc -Iproto --python_out=shared --pyi_out=shared proto/loadmesh/wire/v1/*.proto
	.venv-protoc/bin/python -m grpc_tools.protoc -Iproto --grpc_python_out=shared proto/loadmesh/wire/v1/control.proto

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("loadmesh needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) -c constraints.txt -e .
	$(BYTECODE)
	@touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) -c constraints.txt -e '.[dev]'
	$(BYTECODE)
	@touch $@ .venv/.product

# The peers have their own environment: Flower pins another protobuf.
.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python $(INSTALL) -r benchmarks/peers.txt
	@touch $@
