// Rust has two manglings, which spell one function differently. The legacy one writes a generic as
// it is declared, "app::Queue<T>::push", and v0 writes each instance, "<app::Queue<u8>>::push".
#pragma once

#include "db/base/text.h"

enum rust_mangling { MANGLING_NOT_RUST = 0, MANGLING_LEGACY = 1, MANGLING_V0 = 2 };

enum rust_mangling rust_mangling_of(const char *symbol);

// Appends what both manglings say of a symbol, as "app::Queue::push". Closures lose their numbers,
// and the trait of a method follows after " as ".
void rust_add_common_name(struct text *out, const char *symbol);

// Appends only the last part of that, "push". The manglings agree in no more for a method that a
// trait provides, or that is implemented for every T.
void rust_add_common_tail(struct text *out, const char *symbol);
