# SPDX-License-Identifier: GPL-2.0
#
# For Kbuild: compiles each of probes/*.c with the module's own flags, and
# gathers the answers in compat/probed.h.

probe_names := $(sort $(basename $(notdir $(wildcard $(smbrdma_dir)compat/probes/*.c))))
probe_files := $(probe_names:%=compat/probes/%.answer)
probe_answers := $(addprefix $(obj)/,$(probe_files))
probe_baseline := $(obj)/compat/probes/baseline.answer

targets += $(probe_files) compat/probed.h
ccflags-y += -I$(obj)

# Another kernel's headers may have the same relative paths and older dates, so
# the command names the kernel: Kbuild runs a command again when it changes.
quiet_cmd_smbrdma_probe = PROBE   $@
      cmd_smbrdma_probe = : $(KERNELRELEASE) $(realpath $(objtree)); rm -f $@; \
	$(CONFIG_SHELL) $(smbrdma_dir)compat/probe.sh $< $(CC) $(c_flags) >$@

$(probe_answers): part-of-module := $(filter m,$(CONFIG_SMBRDMA))
$(probe_answers): $(obj)/%.answer: $(smbrdma_dir)%.c $(smbrdma_dir)compat/probe.sh FORCE
	$(call if_changed_dep,smbrdma_probe)

# A kernel that is too old, or a broken compiler, is reported only once.
$(filter-out $(probe_baseline),$(probe_answers)): | $(probe_baseline)

quiet_cmd_smbrdma_probed = GEN     $@
      cmd_smbrdma_probed = rm -f $@; cat $(probe_answers) >$@

$(obj)/compat/probed.h: $(probe_answers) FORCE
	$(call if_changed,smbrdma_probed)

$(addprefix $(obj)/,$(smbrdma-y)): $(obj)/compat/probed.h
