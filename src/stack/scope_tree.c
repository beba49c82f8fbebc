// SPDX-License-Identifier: GPL-2.0-only
#include "stack/scope_tree.h"

#include <dwarf.h>

#include "util/macros.h"

enum {
	MAX_NESTING = 512
};

int die_add_ranges(Dwarf_Die *die, struct range_index *index, uint64_t value)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (range_index_add(index, start, end, value))
			return -ENOMEM;
	return 0;
}

struct walk {
	uint32_t parent;
	unsigned int nesting;
	/* Calls inlined into a discarded function keep addresses that other code now has. */
	bool in_linked_code;
};

static int add_children(struct scope_tree *tree, Dwarf_Die *die, struct walk walk);

static int add_die(struct scope_tree *tree, Dwarf_Die *die, struct walk walk)
{
	int tag = dwarf_tag(die);

	switch (tag) {
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return add_children(tree, die, walk);
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		break;
	default:
		return 0;
	}

	size_t index = tree->scopes.count;
	size_t ranges_before = tree->code.ranges.count;

	if (vector_push(&tree->scopes, (struct scope){ dwarf_dieoffset(die), walk.parent, tag }))
		return -ENOMEM;
	if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && walk.in_linked_code))
		if (die_add_ranges(die, &tree->code, index))
			return -ENOMEM;
	if (tag == DW_TAG_subprogram)
		walk.in_linked_code = tree->code.ranges.count > ranges_before;
	walk.parent = index + 1;
	return add_children(tree, die, walk);
}

static int add_children(struct scope_tree *tree, Dwarf_Die *die, struct walk walk)
{
	Dwarf_Die child;

	if (walk.nesting++ == MAX_NESTING || dwarf_child(die, &child) != 0)
		return 0;
	do {
		/* Damaged sibling links could lead through the same entries again and again. */
		if (tree->scopes.count &&
		    dwarf_dieoffset(&child) <= tree->scopes.items[tree->scopes.count - 1].offset)
			return 0;
		if (add_die(tree, &child, walk))
			return -ENOMEM;
	} while (dwarf_siblingof(&child, &child) == 0);
	return 0;
}

int scope_tree_init(struct scope_tree *tree, Dwarf_Die *unit)
{
	*tree = (struct scope_tree){ .dwarf = dwarf_cu_getdwarf(unit->cu) };

	int status = add_children(tree, unit, (struct walk){ 0 });

	range_index_sort(&tree->code);
	return status;
}

void scope_tree_fini(struct scope_tree *tree)
{
	vector_fini(&tree->scopes);
	range_index_fini(&tree->code);
}

const struct scope *scope_tree_at_address(const struct scope_tree *tree, uint64_t address)
{
	const struct range *innermost = NULL, *range = NULL;

	while ((range = range_index_next(&tree->code, address, range)))
		if (!innermost || range->value > innermost->value)
			innermost = range;
	return innermost ? &tree->scopes.items[innermost->value] : NULL;
}

static int compare_offset(const void *offset, const void *scope)
{
	return COMPARE(*(const Dwarf_Off *)offset, ((const struct scope *)scope)->offset);
}

const struct scope *scope_tree_at_offset(const struct scope_tree *tree, Dwarf_Off offset)
{
	if (!tree->scopes.count)
		return NULL;
	return bsearch(&offset, tree->scopes.items, tree->scopes.count, sizeof(struct scope),
		       compare_offset);
}

const struct scope *scope_tree_parent(const struct scope_tree *tree, const struct scope *scope)
{
	return scope->parent ? &tree->scopes.items[scope->parent - 1] : NULL;
}
