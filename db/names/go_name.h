// Go's names are not mangled: "example.com/shop.(*Cart).Add", "main.sum[go.shape.int]".
#pragma once

#include "db/base/text.h"

// Whether a readable name has the shape of one. A C name with a suffix, such as "f.resolver", has
// too.
bool name_is_go(const char *name);

// Where its last component starts: "Add".
const char *go_name_leaf(const char *name);

// The length of its package's path: "example.com/shop".
size_t go_name_package_length(const char *name);

// Appends it without the directories of its package and without type arguments: "shop.(*Cart).Add".
void go_name_add_brief(struct text *out, const char *name);

// Appends it as people write it, without type arguments or the marks of a pointer receiver:
// "example.com/shop.Cart.Add".
void go_name_add_plain(struct text *out, const char *name);
