#include "db/lmdb/page_audit.h"

#include <unistd.h>

// Version 1 of LMDB's file, which all its 0.9 releases write. Another version is not audited.
enum {
	DATA_VERSION = 1,
	FIRST_DEVELOPMENT_PATCH = 70, // LMDB's branches call themselves 0.9.70 and up
	PAGE_BRANCH = 1,
	PAGE_LEAF = 2,
	PAGE_OVERFLOW = 4,
	NODE_OVERFLOWS = 1,
	LARGEST_PAGE = 32768,
	DEEPEST_TREE = 32,
	NEIGHBOURS = 2, // a deletion merges a page with the one beside it, perhaps twice
};

struct page_header {
	size_t number;
	uint16_t padding, flags;
	union {
		struct {
			uint16_t offsets_end, nodes_start;
		};
		uint32_t overflow_pages;
	};
};

struct tree_header {
	uint32_t page_size;
	uint16_t flags, depth;
	size_t branches, leaves, overflows, entries, root;
};

struct file_header {
	struct page_header page;
	uint32_t magic, version;
	size_t address, map_size;
	struct tree_header free_tree, main_tree;
	size_t last_page, commit;
};

struct __attribute__((packed)) node {
	uint32_t size;  // of a leaf's value; the low half of a branch's child
	uint16_t flags; // the high half of a branch's child
	uint16_t key_size;
	uint8_t key[];
};

static bool read_at(const struct page_audit *audit, size_t page, void *bytes, size_t size)
{
	return page <= audit->last_page && pread(audit->descriptor, bytes, size,
	                                         (off_t)(page * audit->page_size)) == (ssize_t)size;
}

static bool layout_is_known(void)
{
	int major, minor, patch;
	mdb_version(&major, &minor, &patch);
	return major == 0 && minor == 9 && patch < FIRST_DEVELOPMENT_PATCH;
}

bool page_audit_begin(MDB_env *lmdb, size_t commit, struct page_audit *audit)
{
	*audit = (struct page_audit){ 0 };
	if (!layout_is_known())
		return true;
	MDB_stat pages;
	struct file_header header;
	mdb_env_stat(lmdb, &pages);
	*audit = (struct page_audit){ .page_size = pages.ms_psize, .last_page = 1 };
	mdb_env_get_fd(lmdb, &audit->descriptor);
	if (audit->page_size < sizeof header || audit->page_size > LARGEST_PAGE ||
	    !read_at(audit, commit % 2, &header, sizeof header))
		return false;
	// Writers may have overtaken a reader, and used its header again.
	audit->ready = header.version == DATA_VERSION && header.commit <= commit;
	audit->last_page = header.last_page;
	audit->free_tree = (struct audited_tree){ header.free_tree.root, header.free_tree.depth };
	audit->main_tree = (struct audited_tree){ header.main_tree.root, header.main_tree.depth };
	return !audit->ready ||
	       (GREATER(header.free_tree.depth, header.main_tree.depth) <= DEEPEST_TREE &&
	        !header.main_tree.flags && !(header.free_tree.flags & MDB_DUPSORT) &&
	        !header.free_tree.depth == (header.free_tree.root == SIZE_MAX) &&
	        !header.main_tree.depth == (header.main_tree.root == SIZE_MAX));
}

void page_audit_free(struct page_audit *audit)
{
	VEC_EACH (branch, &audit->branches)
		free(*branch);
	vec_free(&audit->branches);
	map_free(&audit->seen);
	*audit = (struct page_audit){ 0 };
}

static const struct page_header *header_of(const uint8_t *page)
{
	return (const void *)page;
}

static size_t node_count(const uint8_t *page)
{
	return (header_of(page)->offsets_end - sizeof(struct page_header)) / sizeof(uint16_t);
}

static size_t node_offset(const uint8_t *page, size_t index)
{
	return ((const uint16_t *)(header_of(page) + 1))[index];
}

static const struct node *node_of(const uint8_t *page, size_t index)
{
	return (const void *)(page + node_offset(page, index));
}

static size_t child_of(const uint8_t *page, size_t index)
{
	return (size_t)(node_of(page, index)->size | (uint64_t)node_of(page, index)->flags << 32);
}

// The nodes of a sound page lie end to end, up to its last byte.
static bool nodes_fill(const uint8_t *page, size_t page_size, bool leaf)
{
	bool starts[LARGEST_PAGE / 2];
	memset(starts, 0, page_size / 2);
	for (size_t i = 0; i < node_count(page); i++) {
		size_t offset = node_offset(page, i);
		if (offset % 2 || offset + sizeof(struct node) > page_size)
			return false;
		starts[offset / 2] = true;
	}
	uint64_t at = header_of(page)->nodes_start;
	size_t count = 0;
	for (; at + 1 < page_size && starts[at / 2]; count++) {
		const struct node *node = (const void *)(page + at);
		if (leaf && node->flags > NODE_OVERFLOWS)
			return false;
		at += sizeof *node + node->key_size +
		      (!leaf         ? 0
		       : node->flags ? sizeof(size_t)
		                     : node->size);
		at += at % 2;
	}
	return at == page_size && count == node_count(page);
}

// A copy of the page, to be freed; or NULL if it is damaged. Leaves are at height 1.
static uint8_t *read_page(const struct page_audit *audit, size_t number, unsigned height)
{
	uint8_t *page = xmalloc(audit->page_size);
	const struct page_header *header = header_of(page);
	if (read_at(audit, number, page, audit->page_size) && header->number == number &&
	    header->flags == (height == 1 ? PAGE_LEAF : PAGE_BRANCH) &&
	    header->offsets_end > sizeof *header && !(header->offsets_end % 2) &&
	    !(header->nodes_start % 2) && header->offsets_end <= header->nodes_start &&
	    header->nodes_start <= audit->page_size &&
	    nodes_fill(page, audit->page_size, height == 1))
		return page;
	free(page);
	return NULL;
}

// False if the page was met before, or cannot exist.
static bool claim(struct page_audit *audit, size_t page)
{
	size_t before = audit->seen.count;
	map_put(&audit->seen, page, 0);
	return page > 1 && page <= audit->last_page && audit->seen.count > before;
}

// Checks the pages of a value that has its own, and gives the first.
static bool audit_overflow(struct page_audit *audit, const struct node *node, size_t *first)
{
	struct page_header header;
	memcpy(first, node->key + node->key_size, sizeof *first);
	if (!read_at(audit, *first, &header, sizeof header) || header.number != *first ||
	    header.flags != PAGE_OVERFLOW ||
	    (uint64_t)header.overflow_pages * audit->page_size < sizeof header + node->size ||
	    !read_at(audit, *first + header.overflow_pages - 1, &(uint8_t){ 0 }, 1))
		return false;
	for (size_t page = 0; page < header.overflow_pages; page++)
		if (!claim(audit, *first + page))
			return false;
	return true;
}

// A value of the free tree is a count, and then that many pages.
static bool audit_freed(struct page_audit *audit, const struct node *node, size_t overflow)
{
	size_t skipped = overflow ? sizeof(struct page_header) : 0, count;
	SCOPED(free_pointer) uint8_t *bytes = xmalloc(skipped + node->size);
	if (!overflow)
		memcpy(bytes, node->key + node->key_size, node->size);
	else if (!read_at(audit, overflow, bytes, skipped + node->size))
		return false;
	if (node->key_size != sizeof count || node->size < sizeof count)
		return false;
	const size_t *pages = (const void *)(bytes + skipped);
	count = *pages++;
	if (count >= node->size / sizeof count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!claim(audit, pages[i]))
			return false;
	return true;
}

static bool audit_leaf(struct page_audit *audit, const uint8_t *page, bool in_free_tree)
{
	for (size_t i = 0; i < node_count(page); i++) {
		const struct node *node = node_of(page, i);
		size_t overflow = 0;
		if ((node->flags && !audit_overflow(audit, node, &overflow)) ||
		    (in_free_tree && !audit_freed(audit, node, overflow)))
			return false;
	}
	return true;
}

static bool audit_tree(struct page_audit *audit, struct audited_tree tree, bool is_free_tree)
{
	if (!tree.depth)
		return true;
	SCOPED(free_pointer) uint8_t *page = read_page(audit, tree.root, tree.depth);
	if (!page || !claim(audit, tree.root))
		return false;
	if (tree.depth == 1)
		return audit_leaf(audit, page, is_free_tree);
	for (size_t i = 0; i < node_count(page); i++)
		if (!audit_tree(audit, (struct audited_tree){ child_of(page, i), tree.depth - 1 },
		                is_free_tree))
			return false;
	return true;
}

bool page_audit_free_list(struct page_audit *audit)
{
	return !audit->ready || audit_tree(audit, audit->free_tree, true);
}

bool page_audit_all(struct page_audit *audit)
{
	return page_audit_free_list(audit) &&
	       (!audit->ready || audit_tree(audit, audit->main_tree, false));
}

// Checks a page of the main tree once. `branch` gets a branch's contents, and else NULL.
static bool audit_once(struct page_audit *audit, size_t number, unsigned height,
                       const uint8_t **branch)
{
	enum { FIRST_BRANCH = 2, SOUND_LEAF = 1 }; // 0 is a page that something else has claimed
	uint32_t seen = map_get(&audit->seen, number);
	if (seen == NONE) {
		SCOPED(free_pointer) uint8_t *page = read_page(audit, number, height);
		if (!page || (height == 1 && !audit_leaf(audit, page, false)))
			return false;
		seen = height == 1 ? SOUND_LEAF : FIRST_BRANCH + (uint32_t)audit->branches.count;
		map_put(&audit->seen, number, seen);
		if (height > 1) {
			VEC_PUSH(&audit->branches, page);
			page = NULL;
		}
	}
	*branch = seen < FIRST_BRANCH ? NULL : audit->branches.items[seen - FIRST_BRANCH];
	return height == 1 ? seen == SOUND_LEAF : *branch != NULL;
}

static int compare_node(const struct node *node, const struct key *key)
{
	return memcmp(node->key, key->bytes, LESSER(node->key_size, key->size))
	               ?: COMPARE(node->key_size, key->size);
}

// The last child whose keys are not all above `key`. The first child's own key counts for nothing.
static size_t child_index(const uint8_t *branch, const struct key *key)
{
	size_t index = 0;
	while (index + 1 < node_count(branch) && compare_node(node_of(branch, index + 1), key) <= 0)
		index++;
	return index;
}

bool page_audit_key(struct page_audit *audit, const struct key *key)
{
	size_t number = audit->main_tree.root;
	for (unsigned height = audit->ready ? audit->main_tree.depth : 0; height; height--) {
		const uint8_t *branch, *neighbour;
		if (!audit_once(audit, number, height, &branch))
			return false;
		if (!branch)
			break;
		size_t index = child_index(branch, key);
		size_t end = LESSER(index + NEIGHBOURS + 1, node_count(branch));
		for (size_t i = index - LESSER(index, (size_t)NEIGHBOURS); i < end; i++)
			if (!audit_once(audit, child_of(branch, i), height - 1, &neighbour))
				return false;
		number = child_of(branch, index);
	}
	return true;
}

// `past` is set if no key under the page is above `key`, so that a cursor moves on to the next.
static bool audit_path(struct page_audit *audit, size_t number, unsigned height,
                       const struct key *key, bool moves_on, bool *past)
{
	SCOPED(free_pointer) uint8_t *page = read_page(audit, number, height);
	if (!page)
		return false;
	if (height == 1) {
		*past = key && compare_node(node_of(page, node_count(page) - 1), key) <= 0;
		return true;
	}
	size_t index = key ? child_index(page, key) : 0;
	if (!audit_path(audit, child_of(page, index), height - 1, key, moves_on, past))
		return false;
	if (!moves_on || !*past || index + 1 == node_count(page))
		return true;
	return audit_path(audit, child_of(page, index + 1), height - 1, NULL, false, past);
}

bool page_audit_lookup(struct page_audit *audit, const struct key *key, bool moves_on)
{
	bool past;
	return !audit->ready || !audit->main_tree.depth ||
	       audit_path(audit, audit->main_tree.root, audit->main_tree.depth, key, moves_on,
	                  &past);
}
