// Fetches debug files from the servers of $DEBUGINFOD_URLS. The client library brings in curl and
// TLS, which take longer to load than a query takes to run, so it is loaded only on demand.
#pragma once

#include "db/base/error.h"
#include "db/records/table.h"

// Fails if no server is named or the library is not installed. Call it before starting threads.
MUST_USE struct error *debug_server_load(void);

// The path of the file in the client's cache, to be freed; or NULL. Any failure other than "not
// found" is warned of, under the name `wanted_by`.
char *debug_server_fetch(const struct build_id *id, const char *wanted_by);
