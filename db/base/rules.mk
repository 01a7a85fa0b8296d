ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
$(BUILD)/db/base/hash_wide.o: PROJECT_CFLAGS += -mavx2
endif
