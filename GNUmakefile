# make           builds build/sledmap, and installs nothing
# make static    builds build/static/sledmap, one file to copy to a server
# make demo      shows it at work
# make test      runs the tests; docs/internals/testing.md also has lint, bench and the longer checks
# make install   docs/install.md also has uninstall, dist and deb
#
# demo, test, lint and bench first install the packages they need; INSTALL_DEPS=0 only lists them.
# Each rules.mk adds the rules of its own directory.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := libarchive jansson lmdb libdw libelf capstone nettle libxxhash libzstd zlib liblzma yaml-0.1 \
	libutf8proc libdeflate
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wvla -Wno-missing-field-initializers
C_DIALECT = -std=gnu11 -pthread $(WARNINGS)
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
LIBRARY_FLAGS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null)

PROJECT_CPPFLAGS = -I. -D_GNU_SOURCE -DSLEDMAP_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS) $(CPPFLAGS)
PROJECT_CFLAGS = $(C_DIALECT) -fPIE $(SANITIZE) $(CFLAGS)
OTHER_LIBS = -liberty -lsupc++ -lm -ldl $(LDLIBS)
PROJECT_LIBS = -Wl,--as-needed $(LIBRARY_FLAGS) $(OTHER_LIBS)

SOURCES := $(sort $(shell find db indexer query -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/query/main.o
ARCHIVE := $(BUILD)/libsledmap.a

# A target that installs packages builds in a second make, which sees them, on every core.
ALL_CORES = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
QUIETLY = -s --no-print-directory $(ALL_CORES)

.DELETE_ON_ERROR:
.PHONY: all clean libraries static
all: $(BUILD)/sledmap

include $(sort $(shell find db indexer query tests fixtures -name rules.mk))

# Says what to install, where the compiler would only miss a header.
libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LIBRARIES) && $(LLVM_CONFIG) --version >/dev/null || \
		{ INSTALL_DEPS=0 tests/packages.sh build; exit 1; }

$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) -MMD -MP -c $< -o $@

# Libraries are shared, so that the distribution's security updates reach the program.
$(BUILD)/sledmap: $(OBJECTS)
	@echo $^ >$@.objects
	$(CC) $(PROJECT_CFLAGS) -pie $(LDFLAGS) -o $@ @$@.objects $(PROJECT_LIBS)

# One file that needs nothing beside it. pkg-config would add libraries for parts of libarchive and
# libdw that are not used, so the one that is needed is named here.
LAZY_LOADERS = $(shell grep -l lazy_library.h $(SOURCES))
static: $(BUILD)/static/sledmap
$(BUILD)/static/sledmap: $(OBJECTS)
	@mkdir -p $(@D)
	@echo $(filter-out $(LAZY_LOADERS:%.c=$(BUILD)/%.o),$^) >$@.objects
	$(CC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) -static-pie $(LDFLAGS) -o $@ @$@.objects \
		-DSLEDMAP_STATIC $(LAZY_LOADERS) \
		-Wl,--start-group $(LIBRARY_FLAGS) -lbz2 $(OTHER_LIBS) -Wl,--end-group

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@
	$(AR) rcsT $@ $^

clean:
	rm -rf $(BUILD)

# Installing.

PREFIX ?= /usr/local
INSTALLED = $(DESTDIR)$(PREFIX)
MAN_PAGE := share/man/man1/sledmap.1
BASH_COMPLETION := share/bash-completion/completions/sledmap
ZSH_COMPLETION ?= share/zsh/site-functions/_sledmap
FISH_COMPLETION := share/fish/vendor_completions.d/sledmap.fish

$(BUILD)/sledmap.1: $(BUILD)/sledmap
	$< help --man >$@

$(BUILD)/completion.%: $(BUILD)/sledmap
	$< help --completions $* >$@

.PHONY: install uninstall dist deb deb-file
install: all $(addprefix $(BUILD)/,sledmap.1 completion.bash completion.zsh completion.fish)
	install -D -m 755 $(BUILD)/sledmap '$(INSTALLED)/bin/sledmap'
	install -D -m 644 $(BUILD)/sledmap.1 '$(INSTALLED)/$(MAN_PAGE)'
	install -D -m 644 $(BUILD)/completion.bash '$(INSTALLED)/$(BASH_COMPLETION)'
	install -D -m 644 $(BUILD)/completion.zsh '$(INSTALLED)/$(ZSH_COMPLETION)'
	install -D -m 644 $(BUILD)/completion.fish '$(INSTALLED)/$(FISH_COMPLETION)'
	for page in README.md $(wildcard docs/*.* docs/*/*); do \
		install -D -m 644 $$page '$(INSTALLED)/share/doc/sledmap/'$$page || exit; \
	done

uninstall:
	rm -f $(foreach file,bin/sledmap $(MAN_PAGE) $(BASH_COMPLETION) $(ZSH_COMPLETION) \
		$(FISH_COMPLETION),'$(INSTALLED)/$(file)')
	rm -rf '$(INSTALLED)/share/doc/sledmap'

# Packaging. The same sources give the same tarball, byte for byte.

SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y GNUmakefile)
TARBALL = $(BUILD)/sledmap-$(VERSION).tar.gz

dist:
	@mkdir -p $(BUILD)
	tar --create --file $(TARBALL) --use-compress-program 'gzip -9n' --sort=name \
		--owner=0 --group=0 --numeric-owner --mode=go-w,a+rX --mtime=@$(SOURCE_DATE_EPOCH) \
		--exclude=.sledmap --transform 's,^,sledmap-$(VERSION)/,S' \
		GNUmakefile README.md indexer query db tests fixtures docs .ci .clang-* .gitignore

DEB_MAINTAINER ?= The sledmap project
CAPSTONE_MAJOR = $(firstword $(subst ., ,$(shell $(PKG_CONFIG) --modversion capstone)))
DEB_WORK = $(abspath $(BUILD))/deb

# make expands a whole recipe before it runs a line, so what asks the new packages has its own.
deb:
	@tests/packages.sh build package
	@$(MAKE) --no-print-directory deb-file

# dpkg-shlibdeps works out Depends from the program, and insists on a debian/control to do it. It
# cannot see libarchive and Capstone, which are loaded when needed.
deb-file:
	rm -rf '$(DEB_WORK)'
	mkdir -p -m 755 '$(DEB_WORK)/debian' '$(DEB_WORK)/root' '$(DEB_WORK)/root/DEBIAN'
	$(MAKE) $(QUIETLY) install DESTDIR='$(DEB_WORK)/root' PREFIX=/usr \
		ZSH_COMPLETION=share/zsh/vendor-completions/_sledmap
	strip '$(DEB_WORK)/root/usr/bin/sledmap'
	tests/install/copyright.sh $$($(CC) -print-file-name=libiberty.a) \
		$$($(LLVM_CONFIG) --libdir)/libLLVMDemangle.a >'$(DEB_WORK)/root/usr/share/doc/sledmap/copyright'
	cd '$(DEB_WORK)' && gzip -9n root/usr/$(MAN_PAGE) && \
	touch debian/control && depends=$$(dpkg-shlibdeps -O root/usr/bin/sledmap) && \
	printf '%s\n' >root/DEBIAN/control \
		'Package: sledmap' \
		'Version: $(VERSION)' \
		"Architecture: $$(dpkg --print-architecture)" \
		'Maintainer: $(DEB_MAINTAINER)' \
		"Installed-Size: $$(du -sk root/usr | cut -f1)" \
		"Depends: $${depends#shlibs:Depends=}, libcapstone$(CAPSTONE_MAJOR), libarchive13 | libarchive13t64" \
		'Suggests: clang, libdebuginfod1, linux-perf' \
		'Section: devel' \
		'Priority: optional' \
		'Description: tells which functions and lines of an optimised binary never ran' \
		' Joins XRay logs, perf profiles and its own recordings against an index of' \
		' ELF binaries, to show what ran, what was inlined away, and why a frame is' \
		' missing from a trace.'
	SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) dpkg-deb --root-owner-group --build '$(DEB_WORK)/root' $(BUILD)

-include $(OBJECTS:.o=.d)
