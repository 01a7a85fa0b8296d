ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
$(BUILD)/db/io/hash_wide.o: PROJECT_CFLAGS += -mavx2
endif
