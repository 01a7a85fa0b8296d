// Lays the units' inlined copies out in the order of their bodies.
#include "indexer/binary/functions/index_builder.h"

static void add_copies(struct index_builder *builder, const struct host *host)
{
	struct index_tables *tables = builder->tables;
	struct unit_scan *scan = &builder->units.scans.items[host->unit];
	struct span span = scan->subprograms.items[host->subprogram].copies;
	for (uint32_t row = span.first; row < span.first + span.count; row++) {
		const struct scanned_copy *copy = &scan->copies.items[row];
		struct declaration *declaration = &scan->declarations.items[copy->declaration];
		uint32_t range_count = host->placed ? copy->ranges.count : 0;
		VEC_PUSH(&tables->copies, (struct inline_copy){
		                                  .function = function_of_declaration(
		                                          &builder->functions, scan, declaration),
		                                  .body = host->body,
		                                  .first_range = (uint32_t)tables->ranges.count,
		                                  .depth = copy->depth,
		                                  .flags = range_count ? 0 : COPY_UNPLACED,
		                          });
		if (host->placed && copy->entry != NONE)
			VEC_PUSH(&tables->copy_entries,
			         (struct copy_entry){ (uint32_t)tables->copies.count - 1,
			                              copy->entry });
		VEC_PUSH(&tables->call_sites,
		         (struct call_site){ copy->file, copy->line, copy->column });
		for (uint32_t i = 0; i < range_count; i++)
			VEC_PUSH(&tables->ranges, scan->ranges.items[copy->ranges.first + i]);
	}
}

void builder_make_copies(struct index_builder *builder)
{
	struct index_tables *tables = builder->tables;
	// Each unit's rows are freed after its last host, so that both forms are never whole at
	// once.
	SCOPED(free_pointer)
	uint32_t *hosts_left = xcalloc(builder->units.scans.count, sizeof *hosts_left);
	size_t copies = 0, most_ranges = 0, next = 0;
	VEC_EACH (host, &builder->hosts) {
		hosts_left[host->unit]++;
		copies += builder->units.scans.items[host->unit]
		                  .subprograms.items[host->subprogram]
		                  .copies.count;
	}
	VEC_EACH (scan, &builder->units.scans)
		most_ranges += scan->ranges.count;
	VEC_EXPECT(&tables->copies, copies);
	VEC_EXPECT(&tables->call_sites, copies);
	VEC_RESERVE(&tables->ranges, most_ranges);
	for (uint32_t row = 0; row < tables->bodies.count; row++) {
		struct span *span = &tables->bodies.items[row].copies;
		span->first = (uint32_t)tables->copies.count;
		for (; next < builder->hosts.count && builder->hosts.items[next].body == row;
		     next++) {
			const struct host *host = &builder->hosts.items[next];
			add_copies(builder, host);
			if (!--hosts_left[host->unit] &&
			    !builder->units.scans.items[host->unit].folding_unclear) {
				vec_free(&builder->units.scans.items[host->unit].copies);
				vec_free(&builder->units.scans.items[host->unit].ranges);
			}
		}
		span->count = (uint32_t)tables->copies.count - span->first;
	}
}
