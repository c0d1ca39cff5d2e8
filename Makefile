PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test lint bench lock

setup: $(READY)

$(READY): pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock \
		--editable ".[local,slides,pdf,mcp,cluster,dev]"
	touch $@

# make demo reads Python's own language reference; make demo TOPIC="…" searches the web.
# `value` and the environment carry the topic, so that neither make nor the shell interprets it.
override TOPIC := $(value TOPIC)
export TOPIC
demo: $(READY)
ifeq ($(TOPIC),)
	$(BIN)/python -m benchmarks.reference .venv/python-reference
	$(BIN)/storm research "Exception handling in Python" --source .venv/python-reference --effort low --format md,html
else
	$(BIN)/storm research --effort low --format md,html -- "$$TOPIC"
endif

test: $(READY)
	$(BIN)/python -m pytest -q -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# docs/benchmarks.md says what TOPICS holds.
bench: $(READY)
	$(BIN)/python -m benchmarks.quality "$(TOPICS)" $(ARGS)

lock: $(READY)
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
