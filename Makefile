PROFILE ?= sample
DATA ?=
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

VENV := $(CURDIR)/.venv
READY := .venv/.ready
RUN = .venv/bin/fvstudy run --profile "$(PROFILE)" $(if $(DATA),--data "$(DATA)")
export PATH := $(VENV)/bin:$(PATH)

.PHONY: study verifier classifier benchmark test lint lab env

study: $(READY)
	$(RUN)

verifier: $(READY)
	$(RUN) verifier

classifier: $(READY)
	$(RUN) keep

benchmark: $(READY)
	$(RUN) finetune
	.venv/bin/python -m fvstudy.benchmark "$(PROFILE)"

test: lint
	.venv/bin/python -m pytest

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

lab: $(READY)
	.venv/bin/jupyter lab notebooks

env: $(READY)

$(READY): environment.yml pyproject.toml
	rm -rf .venv
ifneq ($(CONDA),)
	"$(CONDA)" env create --yes --quiet --prefix "$(VENV)" --file environment.yml
	.venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
else
	python3 -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[test]"
endif
	touch $@
