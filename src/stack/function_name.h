// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_FUNCTION_NAME_H
#define MEMPROBE_STACK_FUNCTION_NAME_H

/* From the names that compilers and linkers give functions to the ones that people know. */

#include <stdbool.h>

/* Longer names are cut, and end in "...". */
struct function_name {
	char text[4096];
};

/*
 * Demangles a C++ or Rust symbol, without its parameters or hash, and drops a version, the suffix
 * of a compiler's clone and the prefix of glibc's internal aliases.
 */
void function_name_from_symbol(struct function_name *name, const char *symbol);

/* Appends "::" and the part, or the part alone to an empty name. */
void function_name_extend(struct function_name *name, const char *part);

bool symbol_is_mangled(const char *symbol);

/* Orders the symbols of one function: negative if `a` is the better known. */
int symbol_compare_aliases(const char *a, const char *b);

#endif
