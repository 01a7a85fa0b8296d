# `make lint` checks everything; `make lint-files FILES='db/catalog/store.c tests/cli/*.bats'` only those.
# A file that has passed is not checked again until it, or a header, changes.

CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19

FILES ?= $(shell find db indexer query tests fixtures .ci -type f 2>/dev/null)
LINT_FILES = $(sort $(wildcard $(FILES)))
# Fixtures are laid out for the sake of their line numbers, and do odd things on purpose.
LINT_C = $(filter-out fixtures/%,$(filter %.c %.h,$(LINT_FILES)))
LINT_SHELL = $(filter %.sh %.bash %.bats .ci/run,$(LINT_FILES))
LINT_STAMPS = $(patsubst %,$(BUILD)/lint/%.ok,$(filter %.c,$(LINT_C)) $(LINT_SHELL))
LINT_STAMPS += $(if $(filter query/%.js,$(LINT_FILES)),$(BUILD)/lint/scripts.ok)

.PHONY: lint lint-files lint-stamps
lint:
	@tests/packages.sh build lint
	@$(MAKE) --no-print-directory lint-files

lint-files:
	@$(MAKE) $(QUIETLY) -k -Otarget lint-stamps
	@$(if $(LINT_C),$(CLANG_FORMAT) --dry-run --Werror $(LINT_C))
	@tests/lint/layout.sh
	@tests/lint/cycles.sh
	@echo "lint: $(words $(LINT_C) $(LINT_SHELL)) files are clean"

lint-stamps: $(LINT_STAMPS)

# clang-tidy adds clang's warnings. Those from gcc's optimiser fail CI's build, which has -Werror.
$(BUILD)/lint/%.c.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(C_DIALECT) -Werror -MMD -MP -MT $@ -MF $@.d -fsyntax-only $<
	$(CLANG_TIDY) --quiet --checks='clang-diagnostic-*' $< -- \
		$(PROJECT_CPPFLAGS) $(C_DIALECT) -fno-caret-diagnostics
	@touch $@

$(BUILD)/lint/%.ok: % tests/helpers.bash
	@mkdir -p $(@D)
	shellcheck --external-sources --source-path=SCRIPTDIR $<
	@touch $@

$(BUILD)/lint/scripts.ok: query/output/html/page/jsconfig.json $(shell find query -name "*.js")
	@mkdir -p $(@D)
	tsc -p $<
	tsc --allowJs --strict --noEmit --target ES2022 --lib ES2022,DOM,DOM.Iterable $(wildcard query/output/profile/*.js)
	@touch $@

-include $(LINT_STAMPS:=.d)
