PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PEER := .venv/peer

.PHONY: setup demo test lint peer bench bench-quality bench-engine bench-mock bench-index bench-peer lock

setup: $(READY)

$(READY): pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock \
		--editable ".[local,formats,slides,pdf,mcp,web,cluster,dev]"
	touch $@

# make demo reads Python's own language reference; make demo TOPIC="…" searches the web.
# `value` and the environment carry the topic, so that neither make nor the shell interprets it.
override TOPIC := $(value TOPIC)
export TOPIC
demo: $(READY)
ifeq ($(TOPIC),)
	$(BIN)/python -m benchmarks.reference .venv/python-reference
	$(BIN)/storm research "Exception handling in Python" --source .venv/python-reference --effort low --format md,html
	@echo "To read it, with each sentence's quotes: $(BIN)/python -m webbrowser file://$(CURDIR)/runs/exception-handling-in-python/article.html"
else
	$(BIN)/storm research --effort low --format md,html -- "$$TOPIC"
endif

test: $(READY)
	$(BIN)/python -m pytest -q -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# knowledge-storm needs another DSPy than ours, so it gets an environment of its own.
peer: $(PEER)/.ready

$(PEER)/.ready: | $(READY)
	$(PYTHON) -m venv $(PEER)
	$(PEER)/bin/python -m pip install --quiet torch==2.13.0
	$(PEER)/bin/python -m pip install --quiet knowledge-storm==1.1.1 litellm==1.80.0 lxml
	touch $@

# docs/benchmarks.md says what TOPICS holds. ARGS go to the quality benchmark, COMPARE to the
# comparisons with the peer (docs/performance.md), ENGINE to the engine's benchmark.
bench: bench-mock bench-index bench-engine bench-quality

bench-quality: $(READY)
	$(BIN)/python -m benchmarks.quality "$(TOPICS)" $(ARGS)

bench-mock: $(READY) peer
	$(BIN)/python -m benchmarks.compare mock "$(TOPICS)" $(COMPARE)

bench-index: $(READY)
	$(BIN)/python -m benchmarks.indexing

bench-engine: $(READY)
	$(BIN)/python -m benchmarks.engine $(ENGINE)

bench-peer: $(READY) peer
	$(BIN)/python -m benchmarks.compare real "$(TOPICS)" $(COMPARE)

# Benchmarks that ran side by side would time each other.
.NOTPARALLEL:

lock: $(READY)
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
