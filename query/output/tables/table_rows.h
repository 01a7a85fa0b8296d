// The columns and rows of each table of `export --tables`. Keys depend on content alone, so rows
// from different stores join. Truth values are 0 and 1, which every engine reads from CSV.
#pragma once

#include "query/analysis/selection/selection.h"
#include "query/output/rows/rows.h"

enum { EXPORT_KEY_SIZE = 17 }; // 16 hex digits

// A binary with its twins, on its way out.
struct exported_code {
	const struct selection *selection;
	const struct subject *subject;
	char key[EXPORT_KEY_SIZE];
	struct rows *rows;
};

// Each has one of the two functions.
struct exported_table {
	const char *name;
	const struct column *columns;
	struct error *(*add_code)(const struct exported_code *code);
	void (*add_run)(const struct run_entry *run, struct rows *rows);
};

extern const struct exported_table exported_tables[]; // ends with a zeroed one

// The key that a binary shares with its twins, and with nothing else.
void code_key(const struct binary_entry *binary, char key[EXPORT_KEY_SIZE]);
