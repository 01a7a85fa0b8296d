// Points out a filter that is probably misspelt, since its empty answer would read as good news.
#pragma once

#include "query/analysis/lists/function_list.h"

// Warns of each --file that matches no source file of the lists' binaries. False if none matches.
bool note_unmatched_files(const struct filter *filter, const struct function_list *lists,
                          size_t count);

// The same. If the list is empty, it also warns of each --name and --crate that matches no
// function.
void note_unmatched_filters(const struct function_list *list);
