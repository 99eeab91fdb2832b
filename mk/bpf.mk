# SPDX-License-Identifier: GPL-2.0
#
# The tracing tools. bpf/NAME.c and bpf/NAME.bpf.c make smbrdma-NAME.

CLANG ?= clang
BPFTOOL ?= bpftool

BPF_NAMES := $(patsubst bpf/%.bpf.c,%,$(wildcard bpf/*.bpf.c))
BPF_TOOLS := $(BPF_NAMES:%=$(BUILD)/bin/smbrdma-%)
BPF_OBJ := $(BUILD)/obj/bpf
BPF_COMPLETIONS = $(DESTDIR)$(PREFIX)/share/bash-completion/completions
BPF_LIBRARIES := libbpf libnl-genl-3.0 json-c smartcols
BPF_CFLAGS = -iquote . -isystem $(BPF_OBJ) $(call pkg_cflags,$(BPF_LIBRARIES))
# The BPF target has no <asm/types.h> of its own.
BPF_TARGET_CFLAGS = -target bpf -std=gnu11 -O2 -g -Wall $(WERROR) -Iuapi \
	-fdebug-prefix-map=$(CURDIR)=. $(call pkg_cflags,libbpf) \
	$(addprefix -idirafter $(SYSROOT)/usr/include/,$(shell $(CC) -print-multiarch))

HOST_PACKAGES += bpftool clang
LIBRARY_PACKAGES += libbpf-dev
BUILD_TARGETS += bpf-tools
GUEST_TARGETS += bpf-tools
INSTALL_TARGETS += install-bpf
UNINSTALL_TARGETS += uninstall-bpf

$(BPF_OBJ)/%.bpf.o: bpf/%.bpf.c | libraries
	$(call say,BPF,$<)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_TARGET_CFLAGS) -MMD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(BPF_OBJ)/%.skel.h: $(BPF_OBJ)/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen object $(<:.o=.linked.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name $*_bpf >$@

$(BPF_OBJ)/%.o $(BUILD)/tidy/bpf/%: PART_CFLAGS = $(BPF_CFLAGS)
$(BPF_NAMES:%=$(BPF_OBJ)/%.o): %.o: %.skel.h
$(BPF_NAMES:%=$(BUILD)/tidy/bpf/%.c): $(BUILD)/tidy/bpf/%.c: $(BPF_OBJ)/%.skel.h

$(BPF_OBJ)/common.a: $(call objects,$(wildcard bpf/common/*.c))
	$(archive)

$(BPF_TOOLS): private PART_LIBS = $(call pkg_libs,$(BPF_LIBRARIES))
$(BPF_TOOLS): $(BUILD)/bin/smbrdma-%: $(BPF_OBJ)/%.o $(BPF_OBJ)/common.a $(BUILD)/obj/ctl/lib.a
	$(link)

.PHONY: bpf-tools install-bpf uninstall-bpf
bpf-tools: $(BPF_TOOLS)

install-bpf: $(BPF_TOOLS)
	install -D -t $(DESTDIR)$(PREFIX)/sbin $^
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man8 $(BPF_NAMES:%=bpf/man/smbrdma-%.8)
	install -D -m 644 bpf/completion.bash $(BPF_COMPLETIONS)/smbrdma-tools
	for tool in $(notdir $^); do ln -sf smbrdma-tools $(BPF_COMPLETIONS)/$$tool || exit; done

uninstall-bpf:
	rm -f $(BPF_NAMES:%=$(DESTDIR)$(PREFIX)/sbin/smbrdma-%) \
		$(BPF_NAMES:%=$(DESTDIR)$(PREFIX)/share/man/man8/smbrdma-%.8) \
		$(addprefix $(BPF_COMPLETIONS)/smbrdma-,tools $(BPF_NAMES))
