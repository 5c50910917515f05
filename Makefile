PROFILE ?= sample
DATA ?=
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

VENV := $(CURDIR)/.venv
READY := .venv/.ready
RUN = .venv/bin/fvstudy run --profile "$(PROFILE)" $(if $(DATA),--data "$(DATA)")
export PATH := $(VENV)/bin:$(PATH)

.PHONY: study verifier classifier benchmark scale test lint browser lab env

study: $(READY)
	$(RUN)

verifier: $(READY)
	$(RUN) verifier

classifier: $(READY)
	$(RUN) keep

benchmark: $(READY)
	$(RUN) finetune
	.venv/bin/python -m fvstudy.benchmark "$(PROFILE)"

scale: $(READY)
	.venv/bin/fvstudy run verifier keep
	.venv/bin/python -m fvstudy.benchmark.scale

test: lint browser
	.venv/bin/python -m pytest

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# The tests open the report in Chromium. Without one: the system's package, which brings the
# libraries that a bare container lacks, or else Playwright's download, which needs no root.
browser: $(READY)
	command -v chromium || command -v chromium-browser || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release && apt-get update -qq \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } \
	|| .venv/bin/python -m playwright install --only-shell chromium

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
