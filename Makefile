PROFILE ?= sample
DATA ?=
JOBS ?=
MODELS ?=
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

VENV := $(CURDIR)/.venv
READY := .venv/.ready
PLACE = --profile "$(PROFILE)" $(if $(DATA),--data "$(DATA)")
CACHE = $(if $(MODELS),HF_HOME="$(MODELS)")
RUN = .venv/bin/fvstudy run $(PLACE) $(if $(JOBS),--jobs "$(JOBS)")
# The lock is of the CPU build for Linux on x86. Elsewhere the solver chooses within our bounds.
LOCKED := $(and $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),$(if $(shell command -v nvidia-smi),,yes))
ENVIRONMENT ?= $(if $(LOCKED),environment.lock.yml,environment.yml)
export PATH := $(VENV)/bin:$(PATH)

.PHONY: study rescore same baseline pages verifier classifier benchmark scale gpu-prepare gpu-check test lint browser slurm lab env ready

study: ready
	$(RUN)

rescore: $(READY)
	.venv/bin/fvstudy rescore $(PLACE)

# Checks whether today's code still gives the committed runs.
same: $(READY)
	.venv/bin/python -m fvstudy.pipeline.same $(if $(DATA),--data "$(DATA)")

# Has git track the sample's run, for variations to be compared with.
baseline: study
	git update-index --no-assume-unchanged dvc.lock
	git rm --quiet --ignore-unmatch runs/.gitignore reports/.gitignore
	git add dvc.lock runs reports/sample
	git commit --quiet --allow-empty --message "Baseline" dvc.lock runs reports

# Only the sample's executed notebooks may be in git, so this takes no PROFILE.
pages: ready
	.venv/bin/fvstudy run
	rm -rf docs/notebooks
	cp -R reports/sample/notebooks docs/notebooks

verifier: ready
	$(RUN) verifier

classifier: ready
	$(RUN) keep

benchmark: $(READY)
	.venv/bin/python -m fvstudy.benchmark "$(or $(DATA),profiles/cpu/input)"

scale: ready
	.venv/bin/fvstudy run verifier keep
	.venv/bin/python -m fvstudy.benchmark.scale

gpu-prepare: $(READY)
	$(CACHE) .venv/bin/python -m fvstudy.benchmark.gpu paper --download

gpu-check: $(READY)
	.venv/bin/python -m pytest -m gpu tests/test_gpu.py
	$(CACHE) HF_HUB_OFFLINE=1 .venv/bin/python -m fvstudy.benchmark.gpu paper

test: lint browser slurm
	.venv/bin/python -m pytest -n 2 --dist loadgroup

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy

# The tests open the report in Chromium. Without one: the system's package, which brings the
# libraries that a bare container lacks, or else Playwright's download, which needs no root.
browser: $(READY)
	command -v chromium || command -v chromium-browser || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release && apt-get update -qq \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } \
	|| .venv/bin/python -m playwright install --only-shell chromium

# The tests start a one-node Slurm of their own, on loopback. Without its programs they are skipped.
slurm:
	command -v slurmctld \
	|| { [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release && apt-get update -qq \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
	        slurmctld slurmd slurm-client munge; } \
	|| echo "Slurm is not installed, so its tests will be skipped."

lab: $(READY)
	.venv/bin/jupyter lab --allow-root notebooks

env: $(READY)

# DVC refuses a lock that git ignores. So the sample's is tracked empty, and git passes over it.
ready: $(READY)
	@test ! -f runs/.gitignore || git update-index --assume-unchanged dvc.lock

$(READY): $(ENVIRONMENT) pyproject.toml
	rm -rf .venv
ifneq ($(CONDA),)
	"$(CONDA)" env create --yes --quiet --prefix "$(VENV)" --file $(ENVIRONMENT)
	.venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
else
	python3 -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[test]"
endif
	touch $@
