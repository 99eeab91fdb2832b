# SPDX-License-Identifier: GPL-2.0
#
# "make lint" and "make format", on FILES (files or directories) or on everything.

HOST_PACKAGES += clang-format clang-tidy perl shellcheck sparse
LINT_TARGETS += lint-format lint-shell lint-python lint-checkpatch lint-sparse lint-tidy

LINT_FILES := $(sort $(patsubst ./%,%,$(shell find $(or $(FILES),.) \
	\( -path ./$(BUILD) -o -name .git \) -prune -o -type f -print)))
LINT_C := $(filter %.c %.h,$(LINT_FILES))
LINT_KERNEL := $(filter kmod/% uapi/% examples/kernel/% tests/selftests/kmod/%,$(LINT_C))
LINT_SHELL := $(filter %.sh %.bash .ci/run tests/vm/guest/init,$(LINT_FILES))
LINT_PYTHON := $(filter %.py,$(LINT_FILES))
# A fragment gives build/tidy/<source> the PART_CFLAGS that it compiles with.
LINT_TIDY := $(addprefix $(BUILD)/tidy/,$(filter-out $(LINT_KERNEL) %.bpf.c,$(filter %.c,$(LINT_C))))

.PHONY: format lint-format lint-shell lint-python lint-checkpatch lint-sparse lint-tidy $(LINT_TIDY)

format: | prepared
	$(Q)$(if $(LINT_C),clang-format -i $(LINT_C))

lint-format: | prepared
	$(Q)$(if $(LINT_C),clang-format --dry-run -Werror $(LINT_C))

# Some scripts source the selftests' library from where it is gathered.
lint-shell: selftest-links | prepared
	$(Q)$(if $(LINT_SHELL),shellcheck -f gcc $(LINT_SHELL))

lint-python: | prepared
	$(Q)$(if $(LINT_PYTHON),mk/lint-python.sh $(LINT_PYTHON))

lint-checkpatch: $(if $(LINT_KERNEL),$(LINUX_SOURCE))
	$(Q)$(if $(LINT_KERNEL),$(LINUX_SOURCE)/scripts/checkpatch.pl -f $(LINT_KERNEL))

lint-sparse: $(if $(filter-out kmod/adapters/%,$(LINT_KERNEL)),sparse-module)

lint-tidy: $(LINT_TIDY)
$(LINT_TIDY): $(BUILD)/tidy/%: % | prepared
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(BASE_CFLAGS) $(PART_CFLAGS) 2>&1 | \
		sed -E '/^[0-9]+ warnings? generated/d'
