// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_SCOPE_TREE_H
#define MEMPROBE_STACK_SCOPE_TREE_H

/* The functions, inlined calls, namespaces and classes of one compilation unit, indexed once. */

#include <elfutils/libdw.h>

#include "stack/range_index.h"

struct scope {
	Dwarf_Off offset;
	uint32_t parent; /* its index plus one, or 0 */
	uint32_t tag;
};

struct scope_tree {
	Dwarf *dwarf;
	VECTOR(struct scope) scopes; /* by rising offset, so each follows its parent */
	struct range_index code;
};

/* Returns 0 or -ENOMEM. A damaged unit gives what comes before the damage. */
int scope_tree_init(struct scope_tree *tree, Dwarf_Die *unit);
void scope_tree_fini(struct scope_tree *tree);

/* These three return NULL for none. The first gives the innermost function or inlined call. */
const struct scope *scope_tree_at_address(const struct scope_tree *tree, uint64_t address);
const struct scope *scope_tree_at_offset(const struct scope_tree *tree, Dwarf_Off offset);
const struct scope *scope_tree_parent(const struct scope_tree *tree, const struct scope *scope);

/* Adds the code of a unit, function or inlined call. Returns 0 or -ENOMEM. */
int die_add_ranges(Dwarf_Die *die, struct range_index *index, uint64_t value);

#endif
