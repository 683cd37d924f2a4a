# Each target sets up what it needs, from nothing but Python, make and a compiler.
# LOOP_CLOSURE_DATA names a folder of public recordings; tests and benchmarks that need them are skipped without it.
# EXTRAS=test,learned also installs, and so tests, the learned member.

# A sourced ROS works only in the Python that it was built for. Otherwise, prefer the newest that GTSAM has wheels for.
PYTHON ?= $(or $(if $(ROS_DISTRO),,$(shell command -v python$$(cat .python-version))),python3)
EXTRAS ?= test
BIN := .venv/bin

comma := ,
INSTALLED := .venv/.installed
DEVELOPING := .venv/.installed-$(subst $(comma),-,$(EXTRAS))
# Where no ROS 2 is sourced the nodes are tested on wheels, which exist only for x86-64 Linux.
ROS := $(if $(ROS_DISTRO)$(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),.venv-ros/.installed)

.PHONY: demo install test lint test-library test-ros bench docs

demo: $(INSTALLED)
	$(BIN)/loop-closure demo --out out/demo

install: $(INSTALLED)

test: lint test-library test-ros

lint: $(DEVELOPING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-library: $(DEVELOPING)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --ignore test/ros

test-ros: $(ROS)
	$(if $(ROS),.venv-ros/bin/python -m pytest test/ros,@echo "Skipped: source a ROS 2 installation to test the nodes.")

bench: $(INSTALLED) $(ROS)
	$(BIN)/python -m benchmarks $(BENCH)

# The settings page ends with the output of `loop-closure settings`.
docs: $(INSTALLED)
	{ sed '/^<!-- make docs/q' docs/settings.md && printf '\n```yaml\n' && $(BIN)/loop-closure settings && \
		printf '```\n'; } > .venv/settings.md
	mv .venv/settings.md docs/settings.md

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): setup.py | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(DEVELOPING): setup.py | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@ $(INSTALLED)

.venv-ros/.installed: setup.py test/ros/environment.sh test/ros/requirements.txt
	sh test/ros/environment.sh $(PYTHON)
	touch $@
