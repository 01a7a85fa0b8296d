# The compiler does not see what EMBED_FILE() reads, so each use becomes "object:file" here.
EMBEDDINGS := $(shell grep -rH --include='*.c' '^EMBED_FILE' query | \
	sed 's/\.c:[^"]*"\([^"]*\)".*/.o:\1/')
$(foreach embedding,$(EMBEDDINGS),$(eval $(BUILD)/$(embedding)))
