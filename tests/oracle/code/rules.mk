# No command prints basic blocks, so the tests read them through this program.

CODE_DUMP := $(BUILD)/tests/oracle/code/dump

unit-tests: $(CODE_DUMP)

$(CODE_DUMP): $(CODE_DUMP).o $(ARCHIVE)
	$(CC) $(PROJECT_CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) -o $@

-include $(CODE_DUMP).d
