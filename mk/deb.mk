# SPDX-License-Identifier: GPL-2.0
#
# "make deb", and "make test-package", which tries the result on a whole system.

DEB_DIR := $(BUILD)/deb
# debhelper and dh-dkms provide the virtual dh-* packages that debian/control names.
DEB_BUILD_PACKAGES = build-essential debhelper dh-dkms $(filter-out dh-%, \
	$(shell sed -n '/^Build-Depends:/,/^[A-Z]/s/^ \([^ ]*\),$$/\1/p' debian/control))

.PHONY: deb deb-packages test-package $(CACHED)/system

# Not in HOST_PACKAGES, since most machines that run the tests build no package.
deb-packages: | prepared
	$(Q)mk/packages.sh $(DEB_BUILD_PACKAGES) \
		$(if $(filter test-package,$(MAKECMDGOALS)),debootstrap lintian)

# dpkg-buildpackage writes in the source and beside it, so it gets a copy.
deb: | deb-packages
	$(Q)rm -rf $(DEB_DIR) && mkdir -p $(DEB_DIR)/source
	$(Q)cp -a $(filter-out $(BUILD),$(wildcard *)) $(DEB_DIR)/source
	$(Q)cd $(DEB_DIR)/source && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage -b --no-sign
	$(Q)rm -rf $(DEB_DIR)/source

$(CACHED)/system: | deb-packages
	$(Q)tests/vm/cache/system.sh $@ $(GUEST_KERNEL)

test-package: deb selftests guest-6.12 $(CACHED)/reference-$(GUEST_KERNEL) $(CACHED)/system
	$(Q)tests/package/run.sh
