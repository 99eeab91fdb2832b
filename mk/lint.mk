# SPDX-License-Identifier: GPL-2.0
#
# "make lint" and "make format", on FILES (files or directories) or on everything.

HOST_PACKAGES += clang-format clang-tidy perl shellcheck sparse
LINT_TARGETS += lint-format lint-shell lint-python lint-checkpatch lint-sparse lint-tidy \
	lint-contracts lint-layers

LINT_FILES := $(sort $(patsubst ./%,%,$(shell find $(or $(FILES),.) \
	\( -path ./$(BUILD) -o -name .git \) -prune -o -type f -print)))
LINT_C := $(filter %.c %.h,$(LINT_FILES))
LINT_KERNEL := $(filter kmod/% uapi/% examples/kernel/% tests/selftests/kmod/%,$(LINT_C))
LINT_SHELL := $(filter %.sh %.bash %.script .ci/run tests/vm/guest/init,$(LINT_FILES))
LINT_PYTHON := $(filter %.py,$(LINT_FILES))
# A fragment gives build/tidy/<source> the PART_CFLAGS that it compiles with.
LINT_TIDY := $(addprefix $(BUILD)/tidy/,$(filter-out $(LINT_KERNEL) %.bpf.c,$(filter %.c,$(LINT_C))))

.PHONY: format lint-format lint-shell lint-python lint-checkpatch lint-sparse lint-tidy $(LINT_TIDY)
.PHONY: lint-contracts lint-layers lint-layers-kmod lint-layers-ctl lint-layers-bpf

format: | prepared
	$(Q)$(if $(LINT_C),clang-format -i $(LINT_C))

lint-format: | prepared
	$(Q)$(if $(LINT_C),clang-format --dry-run -Werror $(LINT_C))

# Some scripts source the selftests' library from where it is gathered.
lint-shell: selftest-links | prepared
	$(Q)$(if $(LINT_SHELL),shellcheck -f gcc $(LINT_SHELL))

lint-python: | prepared
	$(Q)$(if $(LINT_PYTHON),mk/lint-python.sh $(LINT_PYTHON))

checkpatch = $(if $1,$(LINUX_SOURCE)/scripts/checkpatch.pl $2 -f $1)
# It defines the kernel's attribute macros for user space, and so cannot use them.
PORTABLE := kmod/proto/portable.h

lint-checkpatch: $(if $(LINT_KERNEL),$(LINUX_SOURCE))
	$(Q)$(call checkpatch,$(filter-out $(PORTABLE),$(LINT_KERNEL)))
	$(Q)$(call checkpatch,$(filter $(PORTABLE),$(LINT_KERNEL)),--ignore PREFER_DEFINED_ATTRIBUTE_MACRO)

lint-sparse: $(if $(filter-out kmod/adapters/%,$(LINT_KERNEL)),sparse-module) \
	$(if $(filter kmod/adapters/%,$(LINT_KERNEL)),sparse-drop-in)

.PHONY: sparse-drop-in
sparse-drop-in: $(CACHED)/kernel-6.12 $(CACHED)/kernel-latest
	$(Q)mk/lint-drop-in.sh $(^:=/headers)

# The drop-in exports Linux's interface, for Linux's callers, so the contracts are not ours.
LINT_CONTRACTS := $(filter-out kmod/adapters/drop-in/%.c,$(LINT_KERNEL))
lint-contracts: $(if $(LINT_CONTRACTS),$(CACHED)/kernel-6.12)
	$(Q)$(if $(LINT_CONTRACTS),mk/lint-contracts.sh $</headers/scripts/kernel-doc $(LINT_CONTRACTS))

# The layers of docs/architecture.md, lowest first; see mk/lint-layers.sh.
KMOD_LAYERS := kmod/compat,kmod/include,kmod/proto kmod/testing kmod/host kmod/conn \
	kmod/listen,kmod/smb2 kmod/netlink,kmod/socket kmod/main.c
CTL_LAYERS := ctl/lib ctl/gateway/smb2,ctl/preload ctl/gateway/relay ctl/config ctl/metrics \
	ctl/daemon ctl/commands ctl/main.c
BPF_LAYERS := ctl/lib bpf/common bpf

# If FILES names any file of a part, the whole part is checked.
lint-layers: $(foreach part,kmod ctl bpf,$(if $(filter $(part)/%,$(LINT_C)),lint-layers-$(part)))

lint-layers-kmod: sparse-module
	$(Q)mk/lint-layers.sh '$(KMOD_LAYERS)' $(BUILD)/$$(<$(CACHED)/kernel-6.12/release)/hooks \
		$(filter-out kmod/adapters/% kmod/compat/probes/%,$(call find,kmod,*.[ch]))
	$(Q)mk/lint-layers.sh kmod/adapters '' $(call find,kmod/adapters,*.[ch])

# interpose.c defines the C library's names, but only in the preload library.
lint-layers-ctl: $(call objects,$(CTL_SOURCES))
	$(Q)mk/lint-layers.sh '$(CTL_LAYERS)' $(BUILD)/obj \
		$(filter-out ctl/preload/interpose.c,$(call find,ctl,*.[ch]))

# The tools link with nothing of ctl/ but lib/, so the linker checks their symbols.
lint-layers-bpf:
	$(Q)mk/lint-layers.sh '$(BPF_LAYERS)' '' $(call find,bpf,*.[ch])

lint-tidy: $(LINT_TIDY)
$(LINT_TIDY): $(BUILD)/tidy/%: % | prepared
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(BASE_CFLAGS) $(PART_CFLAGS) 2>&1 | \
		sed -E '/^[0-9]+ warnings? generated/d'
