// SPDX-License-Identifier: GPL-2.0-only
#include "stack/source_map.h"

#include <dwarf.h>
#include <limits.h>

#include "stack/function_name.h"
#include "stack/scope_tree.h"
#include "util/macros.h"

enum {
	/* Bounds on chains of references, which a damaged file may tie in a circle. */
	MAX_REFERENCES = 16,
	MAX_QUALIFIERS = 32,
};

struct source_map {
	Dwarf *dwarf;
	struct catalog *catalog;
	/* The offsets of units: those in .debug_aranges, and all, since clang lists none there. */
	struct range_index listed_units, all_units;
	bool listed_units_read, all_units_read;
	struct hash_table trees; /* Dwarf_CU pointer -> struct scope_tree pointer */
	struct hash_table names; /* a declaration's place in memory -> string */
};

struct source_map *source_map_new(Dwarf *dwarf, struct catalog *catalog)
{
	struct source_map *map = malloc(sizeof(*map));

	if (map)
		*map = (struct source_map){ .dwarf = dwarf,
					    .catalog = catalog,
					    .trees = HASH_TABLE_OF(struct scope_tree *),
					    .names = HASH_TABLE_OF(uint32_t) };
	return map;
}

void source_map_free(struct source_map *map)
{
	if (!map)
		return;
	hash_table_for_each(struct scope_tree *, tree, &map->trees) {
		if (*tree)
			scope_tree_fini(*tree);
		free(*tree);
	}
	hash_table_fini(&map->trees);
	hash_table_fini(&map->names);
	range_index_fini(&map->listed_units);
	range_index_fini(&map->all_units);
	free(map);
}

static int read_listed_units(struct source_map *map)
{
	Dwarf_Aranges *aranges;
	size_t count;
	int status = 0;

	map->listed_units_read = true;
	if (dwarf_getaranges(map->dwarf, &aranges, &count))
		return 0;
	for (size_t i = 0; i < count && !status; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off unit;

		if (!dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &unit))
			status = range_index_add(&map->listed_units, start, start + size, unit);
	}
	range_index_sort(&map->listed_units);
	return status;
}

static int read_all_units(struct source_map *map)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	int status = 0;

	map->all_units_read = true;
	while (!status && !dwarf_get_units(map->dwarf, unit, &unit, NULL, &type, &die, NULL))
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			status = die_add_ranges(&die, &map->all_units, dwarf_dieoffset(&die));
	range_index_sort(&map->all_units);
	return status;
}

/* Returns 1, 0 if no unit holds the address, or -ENOMEM. */
static int find_unit(struct source_map *map, uint64_t address, Dwarf_Die *unit)
{
	if (!map->listed_units_read && read_listed_units(map))
		return -ENOMEM;

	const struct range *range = range_index_next(&map->listed_units, address, NULL);

	if (!range) {
		if (!map->all_units_read && read_all_units(map))
			return -ENOMEM;
		range = range_index_next(&map->all_units, address, NULL);
	}
	return range && dwarf_offdie(map->dwarf, range->value, unit);
}

/* The tree of the unit that holds the entry. NULL without memory. */
static const struct scope_tree *tree_of(struct source_map *map, Dwarf_Die *die)
{
	struct scope_tree **tree = hash_table_insert(&map->trees, (uintptr_t)die->cu, NULL);
	Dwarf_Die unit;

	if (!tree || *tree)
		return tree ? *tree : NULL;
	*tree = calloc(1, sizeof(**tree));
	if (*tree && dwarf_diecu(die, &unit, NULL, NULL) && scope_tree_init(*tree, &unit))
		return NULL;
	return *tree;
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

/* The entry that stands where the source declares the thing: within its class or namespace. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0; i < MAX_REFERENCES; i++) {
		if (!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
		    !dwarf_attr(&die, DW_AT_specification, &attribute))
			break;
		if (!dwarf_formref_die(&attribute, &next))
			break;
		die = next;
	}
	return die;
}

static const char *unqualified_name(Dwarf_Die *die)
{
	const char *name = string_of(die, DW_AT_name);

	if (name)
		return name;
	return dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
}

/* Compilers leave the linkage name out for static functions, lambdas and the like. */
static int qualify(struct source_map *map, Dwarf_Die *die, int levels, struct function_name *name)
{
	const char *symbol =
		string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);

	if (symbol && symbol_is_mangled(symbol) && dwarf_tag(die) != DW_TAG_structure_type) {
		function_name_from_symbol(name, symbol);
		return 0;
	}

	Dwarf_Die declaration = declaration_of(*die), outer;
	const struct scope_tree *tree = tree_of(map, &declaration);

	if (!tree)
		return -ENOMEM;

	const struct scope *scope = scope_tree_at_offset(tree, dwarf_dieoffset(&declaration));
	const struct scope *parent = scope && levels ? scope_tree_parent(tree, scope) : NULL;

	name->text[0] = '\0';
	if (parent && dwarf_offdie(tree->dwarf, parent->offset, &outer) &&
	    qualify(map, &outer, levels - 1, name))
		return -ENOMEM;
	function_name_extend(name, unqualified_name(die));
	return 0;
}

static int name_function(struct source_map *map, Dwarf_Die *die, uint32_t *string)
{
	uintptr_t key = (uintptr_t)declaration_of(*die).addr;
	uint32_t *known = hash_table_find(&map->names, key);
	struct function_name name;

	if (known) {
		*string = *known;
		return 0;
	}
	name.text[0] = '\0';
	if (string_of(die, DW_AT_name) || string_of(die, DW_AT_linkage_name))
		if (qualify(map, die, MAX_QUALIFIERS, &name))
			return -ENOMEM;
	if (catalog_add_string(map->catalog, name.text, string))
		return -ENOMEM;
	known = hash_table_insert(&map->names, key, NULL);
	if (!known)
		return -ENOMEM;
	*known = *string;
	return 0;
}

static int place_frame(struct source_map *map, Dwarf_Die *unit, const char *file, uint32_t line,
		       struct frame *frame)
{
	const char *folder = string_of(unit, DW_AT_comp_dir);
	char path[PATH_MAX];

	if (!file)
		return 0;
	/* Distributions build with relative folders, which libdw has put in front already. */
	if (file[0] != '/' && folder && folder[0] == '/') {
		snprintf(path, sizeof(path), "%s/%s", folder, file);
		file = path;
	}
	frame->line = line;
	return catalog_add_string(map->catalog, file, &frame->file);
}

static int place_address(struct source_map *map, Dwarf_Die *unit, uint64_t address,
			 struct frame *frame)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line;

	if (!row || dwarf_lineno(row, &line))
		return 0;
	return place_frame(map, unit, dwarf_linesrc(row, NULL, NULL), line, frame);
}

static int place_call(struct source_map *map, Dwarf_Die *unit, Dwarf_Die *call, struct frame *frame)
{
	Dwarf_Word file, line = 0;
	Dwarf_Files *files;

	if (!number_of(call, DW_AT_call_file, &file) || dwarf_getsrcfiles(unit, &files, NULL))
		return 0;
	number_of(call, DW_AT_call_line, &line);
	return place_frame(map, unit, dwarf_filesrc(files, file, NULL, NULL), line, frame);
}

/*
 * gcc splits a function after its first checks, and often inlines the rest again. That is
 * described as a call of the function by itself, made where its name stands.
 */
static bool is_rest_of_caller(const struct scope_tree *tree, const struct scope *scope,
			      Dwarf_Die *call)
{
	const struct scope *parent = scope_tree_parent(tree, scope);
	Dwarf_Word call_line = 0, call_column = 0;
	int line = 0, column = 0;
	Dwarf_Die caller;

	number_of(call, DW_AT_call_line, &call_line);
	number_of(call, DW_AT_call_column, &call_column);
	dwarf_decl_line(call, &line);
	dwarf_decl_column(call, &column);
	return call_line == (Dwarf_Word)line && call_column == (Dwarf_Word)column && parent &&
	       dwarf_offdie(tree->dwarf, parent->offset, &caller) &&
	       declaration_of(caller).addr == declaration_of(*call).addr;
}

static int add_scopes(struct source_map *map, Dwarf_Die *unit, uint64_t address, bool name_last,
		      struct source_frames *frames)
{
	const struct scope_tree *tree = tree_of(map, unit);
	Dwarf_Die die;

	if (!tree)
		return -ENOMEM;
	for (const struct scope *scope = scope_tree_at_address(tree, address);
	     scope && dwarf_offdie(tree->dwarf, scope->offset, &die);
	     scope = scope_tree_parent(tree, scope)) {
		struct frame *frame = &frames->items[frames->count - 1];

		if (scope->tag != DW_TAG_inlined_subroutine)
			return name_last ? name_function(map, &die, &frame->function) : 0;
		if (is_rest_of_caller(tree, scope, &die))
			continue;
		if (name_function(map, &die, &frame->function))
			return -ENOMEM;
		/* When there is no more room, each caller takes the last one's place. */
		if (frames->count < ARRAY_SIZE(frames->items))
			frame = &frames->items[frames->count++];
		*frame = (struct frame){ 0 };
		if (place_call(map, unit, &die, frame))
			return -ENOMEM;
	}
	return 0;
}

int source_map_find(struct source_map *map, uint64_t address, uint32_t function,
		    struct source_frames *frames)
{
	Dwarf_Die unit;
	int status = find_unit(map, address, &unit);

	frames->count = 1;
	frames->items[0] = (struct frame){ 0 };
	if (status > 0)
		status =
			place_address(map, &unit, address, &frames->items[0])
				?: add_scopes(map, &unit, address, function == STRING_NONE, frames);
	if (function != STRING_NONE)
		frames->items[frames->count - 1].function = function;
	return status;
}
