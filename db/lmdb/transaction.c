#include "db/lmdb/transaction.h"

#include "db/base/hash.h"
#include "db/base/text.h"
#include "db/lmdb/fault.h"

#include <errno.h>
#include <sys/file.h>

enum { SHOWN_ID_BYTES = 6, WRITE_SLACK_BYTES = 256 << 10 };

enum operation { BEGIN, COMMIT, GET, PUT, OPEN_CURSOR, SEEK, NEXT, DELETE, COPY };

// One call into LMDB, or one copy out of its map.
struct request {
	struct transaction *transaction;
	enum operation operation;
	MDB_cursor *cursor;
	MDB_val key, data;
	const struct key *sought; // by a get or a seek; for the next key, the one before it
	void *destination;        // of a copy of `data`
};

static int begin(struct transaction *transaction)
{
	struct environment *environment = transaction->environment;
	int status = mdb_txn_begin(environment->lmdb, NULL, transaction->writes ? 0 : MDB_RDONLY,
	                           &transaction->handle);
	environment->open_transactions += !status;
	return status ? status : mdb_dbi_open(transaction->handle, NULL, 0, &environment->table);
}

static int dispatch(struct request *request)
{
	MDB_txn *handle = request->transaction->handle;
	MDB_dbi table = request->transaction->environment->table;
	switch (request->operation) {
	case BEGIN:
		return begin(request->transaction);
	case COMMIT:
		request->transaction->handle = NULL;
		request->transaction->environment->open_transactions--;
		return mdb_txn_commit(handle);
	case GET:
		return mdb_get(handle, table, &request->key, &request->data);
	case PUT:
		return mdb_put(handle, table, &request->key, &request->data,
		               MDB_RESERVE | (request->transaction->appends ? MDB_APPEND : 0));
	case OPEN_CURSOR:
		return mdb_cursor_open(handle, table, &request->cursor);
	case SEEK:
		return mdb_cursor_get(request->cursor, &request->key, &request->data,
		                      request->key.mv_size ? MDB_SET_RANGE : MDB_FIRST);
	case NEXT:
		return mdb_cursor_get(request->cursor, &request->key, &request->data, MDB_NEXT);
	case DELETE:
		return mdb_cursor_del(request->cursor, 0);
	case COPY:
		memcpy(request->destination, request->data.mv_data, request->data.mv_size);
		break;
	}
	return 0;
}

// Whether the request is safe in a store that may be damaged.
static bool is_safe(struct request *request)
{
	struct page_audit *audit = &request->transaction->audit;
	switch (request->operation) {
	case GET:
	case SEEK:
	case NEXT:
		return page_audit_lookup(audit, request->sought, request->operation != GET);
	case COPY:
		return mapping_is_readable(request->data.mv_data, request->data.mv_size);
	default:
		return true;
	}
}

static int perform(struct request *request, enum operation operation)
{
	struct transaction *transaction = request->transaction;
	request->operation = operation;
	if (transaction->environment->suspect && !is_safe(request))
		return MDB_CORRUPTED;
	environment_enter(transaction->environment);
	int status = dispatch(request);
	fault_leave();
	transaction->map_full |= status == MDB_MAP_FULL;
	return status;
}

static int copy(struct transaction *transaction, void *destination, const void *source, size_t size)
{
	struct request request = { transaction, .data = { size, (void *)source },
		                   .destination = destination };
	return size ? perform(&request, COPY) : 0;
}

static struct environment *hold(struct environment *environment)
{
	pthread_mutex_lock(&environment->lock);
	return environment;
}

static void release(struct environment *const *environment)
{
	pthread_mutex_unlock(&(*environment)->lock);
}

static MDB_val lmdb_key(const struct key *key)
{
	return (MDB_val){ key->size, (void *)key->bytes };
}

uint64_t value_checksum(const struct key *key, const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(bytes, size, hash_bytes(key->bytes, key->size));
}

struct error *value_damaged(const struct environment *environment, const struct key *key,
                            const char *fault)
{
	static const char *const subjects[UINT8_MAX + 1] = {
		[SPACE_ROOT] = "the root record",
		[SPACE_BINARY] = "the entry of binary ",
		[SPACE_INDEX] = "the index of binary ",
		[SPACE_LINK] = "the run list of binary ",
		[SPACE_MEMO] = "memo ",
		[SPACE_RUN] = "the entry of run ",
		[SPACE_RUN_TABLES] = "the data of run ",
	};
	const char *subject = subjects[key->bytes[0]];
	char id[2 * SHOWN_ID_BYTES + 1];
	hex_encode(key->bytes + 1, key->size > SHOWN_ID_BYTES ? SHOWN_ID_BYTES : 0, id);
	return environment_damaged(environment, "%s%s %s", subject ? subject : "unknown key ", id,
	                           fault);
}

static struct error *transaction_begin(struct transaction *transaction, size_t extra_bytes)
{
	struct environment *environment = transaction->environment;
	struct request request = { transaction };
	int status = MDB_MAP_RESIZED, dead_readers;
	// Until its slot is cleared, a killed reader keeps every freed page from being used again.
	if (transaction->writes)
		mdb_reader_check(environment->lmdb, &dead_readers);
	// Other processes outgrow the map only so often; a bad header does every time.
	for (unsigned tries = 0; status == MDB_MAP_RESIZED && tries < 1000; tries++) {
		TRY(environment_reserve(environment, extra_bytes));
		status = perform(&request, BEGIN);
		if (status == MDB_READERS_FULL &&
		    !mdb_reader_check(environment->lmdb, &dead_readers))
			status = perform(&request, BEGIN);
	}
	return environment_error(environment, status);
}

struct error *transaction_begin_read(struct environment *environment,
                                     struct transaction *transaction)
{
	SCOPED(release) struct environment *held = hold(environment);
	*transaction = (struct transaction){ .environment = held };
	if (!held->lmdb)
		return NULL;
	TRY(transaction_begin(transaction, 0));
	if (held->suspect &&
	    !page_audit_begin(held->lmdb, mdb_txn_id(transaction->handle), &transaction->audit))
		return environment_error(held, MDB_CORRUPTED);
	return NULL;
}

void transaction_end(struct transaction *transaction)
{
	page_audit_free(&transaction->audit);
	if (!transaction->handle)
		return;
	SCOPED(release) struct environment *held = hold(transaction->environment);
	mdb_txn_abort(transaction->handle);
	held->open_transactions--;
	transaction->handle = NULL;
}

// LMDB's writers wait on a robust mutex, which names its owner by thread id. If a waiter in another
// container has the same id and is killed, the kernel frees the mutex while its owner still writes.
// With this lock around it, nobody waits on that one.
static int lock_out_writers(const struct environment *environment)
{
	int descriptor;
	if (environment->is_draft)
		return -1;
	mdb_env_get_fd(environment->lmdb, &descriptor);
	while (flock(descriptor, LOCK_EX) && errno == EINTR)
		continue;
	return descriptor;
}

static void let_writers_in(const int *descriptor)
{
	if (*descriptor >= 0)
		flock(*descriptor, LOCK_UN);
}

struct error *transaction_write(struct environment *environment, size_t expected_bytes,
                                transaction_body *body, void *context)
{
	SCOPED(release) struct environment *held = hold(environment);
	SCOPED(let_writers_in) const int data_file = lock_out_writers(held);
	for (size_t room = expected_bytes + expected_bytes / 16 + WRITE_SLACK_BYTES;; room *= 2) {
		SCOPED(transaction_end) struct transaction transaction = { held, .writes = true };
		struct request request = { &transaction };
		TRY(transaction_begin(&transaction, room));
		if (!page_audit_begin(held->lmdb, mdb_txn_id(transaction.handle) - 1,
		                      &transaction.audit) ||
		    !page_audit_free_list(&transaction.audit))
			return environment_error(held, MDB_CORRUPTED);
		struct error *err = body(&transaction, context);
		if (!err && transaction.changed)
			err = environment_error(held, perform(&request, COMMIT));
		if (!transaction.map_full)
			return err;
		error_free(err);
	}
}

static void copy_value(struct transaction *transaction, const struct key *key, MDB_val data,
                       struct value *value)
{
	// A damaged size must not be taken for a shortage of memory.
	bool plausible = data.mv_size >= CHECKSUM_SIZE &&
	                 (data.mv_size < 1 << 20 || transaction->writes ||
	                  data.mv_size < environment_file_size(transaction->environment));
	value->found = true;
	value->intact = false;
	value->bytes.count = 0;
	if (!plausible)
		return;
	VEC_RESERVE(&value->bytes, data.mv_size);
	if (copy(transaction, value->bytes.items, data.mv_data, data.mv_size))
		return;
	value->bytes.count = data.mv_size - CHECKSUM_SIZE;
	memcpy(&value->checksum, value->bytes.items + value->bytes.count, CHECKSUM_SIZE);
	value->intact =
	        value->checksum == value_checksum(key, value->bytes.items, value->bytes.count);
}

struct error *transaction_get(struct transaction *transaction, const struct key *key,
                              struct value *value)
{
	SCOPED(release) struct environment *held = hold(transaction->environment);
	struct request request = { transaction, .key = lmdb_key(key), .sought = key };
	*value = (struct value){ .bytes = { value->bytes.items, 0, value->bytes.capacity } };
	int status = transaction->handle ? perform(&request, GET) : MDB_NOTFOUND;
	if (status == MDB_NOTFOUND)
		return NULL;
	TRY(environment_error(held, status));
	copy_value(transaction, key, request.data, value);
	return value->intact ? NULL
	                     : value_damaged(transaction->environment, key, "fails its checksum");
}

struct error *transaction_get_part(struct transaction *transaction, const struct key *key,
                                   size_t offset, size_t size, uint8_t *part)
{
	SCOPED(release) struct environment *held = hold(transaction->environment);
	struct request request = { transaction, .key = lmdb_key(key), .sought = key };
	int status = perform(&request, GET);
	if (status == MDB_NOTFOUND || (!status && request.data.mv_size < offset + size))
		return value_damaged(transaction->environment, key, "has lost a part");
	TRY(environment_error(held, status));
	return environment_error(held, copy(transaction, part,
	                                    (const uint8_t *)request.data.mv_data + offset, size));
}

static void close_cursor(const struct request *request)
{
	if (request->cursor)
		mdb_cursor_close(request->cursor);
}

// Moves the cursor and copies its key. MDB_NOTFOUND when that lacks `prefix`.
static int step(struct request *request, enum operation move, const struct key *prefix,
                struct key *key)
{
	struct key before = *key;
	int status = request->cursor ? 0 : perform(request, OPEN_CURSOR);
	request->sought = move == SEEK ? prefix : key;
	if (move == SEEK)
		request->key = lmdb_key(prefix);
	if (status || (status = perform(request, move)))
		return status;
	if (!request->key.mv_size || request->key.mv_size > sizeof key->bytes)
		return MDB_CORRUPTED;
	key->size = (uint8_t)request->key.mv_size;
	if (copy(request->transaction, key->bytes, request->key.mv_data, key->size))
		return MDB_CORRUPTED;
	if (key_compare(&before, key) >= 0)
		return MDB_CORRUPTED; // damaged pages can form a loop
	return key_starts_with(key, prefix) ? 0 : MDB_NOTFOUND;
}

struct error *transaction_scan(struct transaction *transaction, const struct key *prefix,
                               value_visitor *visit, void *context)
{
	if (!transaction->handle)
		return NULL;
	SCOPED(release) struct environment *held = hold(transaction->environment);
	SCOPED(close_cursor) struct request request = { transaction };
	SCOPED(value_free) struct value value = { 0 };
	struct key key = { 0 };
	int status = step(&request, SEEK, prefix, &key);
	for (; !status; status = step(&request, NEXT, prefix, &key)) {
		copy_value(transaction, &key, request.data, &value);
		TRY(visit(context, &key, &value));
	}
	return status == MDB_NOTFOUND ? NULL : environment_error(held, status);
}

struct error *transaction_put(struct transaction *transaction, const struct key *key,
                              const void *bytes, size_t size)
{
	struct request request = { transaction, .key = lmdb_key(key),
		                   .data = { size + CHECKSUM_SIZE } };
	uint64_t checksum = value_checksum(key, bytes, size);
	transaction->changed = true;
	int status =
	        page_audit_key(&transaction->audit, key) ? perform(&request, PUT) : MDB_CORRUPTED;
	uint8_t *room = request.data.mv_data;
	if (!status)
		status = copy(transaction, room, bytes, size);
	if (!status)
		status = copy(transaction, room + size, &checksum, CHECKSUM_SIZE);
	return environment_error(transaction->environment, status);
}

struct error *transaction_delete(struct transaction *transaction, const struct key *prefix)
{
	SCOPED(close_cursor) struct request request = { transaction };
	struct key key = { 0 };
	int status;
	while (!(status = step(&request, SEEK, prefix, &key)) &&
	       !(status = page_audit_key(&transaction->audit, &key) ? perform(&request, DELETE)
	                                                            : MDB_CORRUPTED))
		transaction->changed = true;
	return status == MDB_NOTFOUND ? NULL : environment_error(transaction->environment, status);
}

struct error *transaction_audit(const struct transaction *transaction)
{
	SCOPED(page_audit_free) struct page_audit audit = { 0 };
	bool sound = !transaction->handle ||
	             (page_audit_begin(transaction->environment->lmdb,
	                               mdb_txn_id(transaction->handle), &audit) &&
	              page_audit_all(&audit));
	return environment_error(transaction->environment, sound ? 0 : MDB_CORRUPTED);
}

uint64_t transaction_key_count(const struct transaction *transaction)
{
	MDB_stat counts = { 0 };
	if (transaction->handle)
		mdb_stat(transaction->handle, transaction->environment->table, &counts);
	return counts.ms_entries;
}
