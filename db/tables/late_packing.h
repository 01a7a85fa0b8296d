// Packs the finished tables of an index on cores that would be idle.
#pragma once

#include "db/system/workers.h"
#include "db/tables/index.h"

// index_tables_pack() as a task, whose number is the table's.
static inline void index_tables_pack_task(void *tables, size_t table, unsigned worker)
{
	(void)worker;
	index_tables_pack(tables, (enum index_table)table);
}

// From here on the table's rows may be gone. Without a backlog they stay.
static inline void index_tables_pack_later(struct backlog *backlog, struct index_tables *tables,
                                           enum index_table table)
{
	if (backlog)
		backlog_add(backlog, index_tables_pack_task, tables, table);
}
