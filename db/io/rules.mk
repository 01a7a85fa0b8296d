ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
$(BUILD)/db/io/hash_wide.o: PROJECT_CFLAGS += -mavx2
endif
