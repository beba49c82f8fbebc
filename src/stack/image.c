// SPDX-License-Identifier: GPL-2.0-only
#include "stack/image.h"

#include <inttypes.h>

#include "stack/frame_from_code.h"
#include "stack/function_name.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	/*
	 * How far the code at the entry point reaches: musl's in a program, glibc's in its loader.
	 */
	PROGRAM_ENTRY_SIZE = 32,
	LOADER_ENTRY_SIZE = 160,
	/* Where aarch64's struct rt_sigframe holds x0. */
	AARCH64_SIGNAL_REGISTERS = 312,
};

void image_free(struct image *image)
{
	hash_table_fini(&image->points);
	if (image->eh_frame)
		dwarf_cfi_end(image->eh_frame);
	source_map_free(image->sources);
	debug_dwarf_close(&image->dwarf);
	symbol_table_fini(&image->symbols);
	mapped_elf_free(image->embedded_file);
	mapped_elf_free(image->debug_file);
	mapped_elf_free(image->file);
	free(image);
}

static Elf *elf_of(const struct mapped_elf *file)
{
	return file ? file->elf : NULL;
}

static bool has_debug_info(const struct mapped_elf *file)
{
	return file && (mapped_elf_section(file->elf, ".debug_info") ||
			mapped_elf_section(file->elf, ".zdebug_info"));
}

static int load_dwarf(struct image *image, const struct debug_search *search)
{
	/* libdw decompresses every section that it sees, and these are among the largest. */
	static const char *const unused[] = { ".debug_loc", ".debug_loclists", ".debug_macro",
					      ".debug_macinfo", ".debug_pubnames" };
	struct mapped_elf *file =
		has_debug_info(image->debug_file) ? image->debug_file : image->file;

	for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
		debug_file_hide_section(file, unused[i]);
	if (!debug_dwarf_open(&image->dwarf, file, image->path, search))
		return 0;
	image->sources = source_map_new(image->dwarf.dwarf, image->cache->catalog);
	return image->sources ? 0 : -ENOMEM;
}

static int load(struct image *image)
{
	const struct image_options *options = &image->cache->options;
	Elf *elf = image->file->elf;
	char process_root[32];
	struct debug_search search = { { options->sysroot, image->pid ? process_root : NULL },
				       options->symbol_file,
				       options->debuginfod };

	snprintf(process_root, sizeof(process_root), "/proc/%" PRIu32 "/root", image->pid);
	image->loaded = true;
	image->eh_frame = dwarf_getcfi_elf(elf);
	if (!has_debug_info(image->file))
		image->debug_file = debug_file_find(elf, image->path, &search);
	if (!image->debug_file)
		image->embedded_file = debug_file_embedded(elf);

	Elf *const files[] = { elf, elf_of(image->debug_file), elf_of(image->embedded_file) };

	return symbol_table_init(&image->symbols, files, ARRAY_SIZE(files))
		       ?: load_dwarf(image, &search);
}

static bool address_of_offset(Elf *elf, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

/* The caller frees the row. NULL where there is no call frame information. */
static Dwarf_Frame *find_row(const struct image *image, uint64_t address)
{
	Dwarf_Frame *row;

	if (dwarf_cfi_addrframe(image->eh_frame, address, &row) == 0 ||
	    dwarf_cfi_addrframe(dwarf_getcfi(image->dwarf.dwarf), address, &row) == 0)
		return row;
	return NULL;
}

static bool is_named(const struct symbol_extent *symbol, const char *name)
{
	return symbol && strcmp(symbol->name, name) == 0;
}

/* Go's call frame information does not tell where its stacks end, or where it changes stacks. */
static const struct frame_rule *go_rule(const char *function)
{
	static const struct {
		const char *function;
		const struct frame_rule *rule;
	} rules[] = {
		{ "runtime.goexit", &frame_rule_outermost },
		{ "runtime.mstart", &frame_rule_outermost },
		{ "runtime.rt0_go", &frame_rule_outermost },
		{ "runtime.asmcgocall", &frame_rule_opaque },
		{ "runtime.cgocallback", &frame_rule_opaque },
		{ "runtime.mcall", &frame_rule_opaque },
		{ "runtime.morestack", &frame_rule_opaque },
		{ "runtime.systemstack", &frame_rule_opaque },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (strcmp(function, rules[i].function) == 0)
			return rules[i].rule;
	return NULL;
}

/* _start, and the loader's _dl_start_user, which runs constructors, may have no symbol size. */
static bool is_entry_code(const struct image *image, uint64_t address)
{
	const char *name = text_file_name(image->path);
	bool is_loader = text_starts_with(name, "ld-") || text_starts_with(name, "ld.so") ||
			 text_starts_with(name, "ld64.so");
	GElf_Ehdr header;

	return gelf_getehdr(image->file->elf, &header) &&
	       address - header.e_entry < (is_loader ? LOADER_ENTRY_SIZE : PROGRAM_ENTRY_SIZE);
}

/*
 * makecontext plants a return address that follows no call: the first byte of __start_context.
 * Without symbols it is known all the same, as nothing else in glibc returns from code without CFI
 * into code with it.
 */
static bool precedes_context_start(const struct image *image, uint64_t address)
{
	const struct symbol_extent *next = symbol_table_find(&image->symbols, address + 1);

	if (next)
		return is_named(next, "__start_context");

	CLEANUP(free) Dwarf_Frame *row = find_row(image, address + 1);

	return row && text_starts_with(text_file_name(image->path), "libc.so.6");
}

/* Newer kernels' i386 trampolines have CFI from their first byte, not from the one before. */
static Dwarf_Frame *find_signal_row(const struct image *image, uint64_t address)
{
	CLEANUP(free) Dwarf_Frame *row = find_row(image, address + 1);
	bool signal = false;

	return row && dwarf_frame_info(row, NULL, NULL, &signal) >= 0 && signal ? TAKE(row) : NULL;
}

static bool is_aarch64_signal_return(const struct image *image, uint64_t address)
{
	return image->arch == &arch_aarch64 &&
	       is_named(symbol_table_find(&image->symbols, address + 1), "__kernel_rt_sigreturn");
}

/* One address while it is looked into. */
struct inquiry {
	uint64_t address;
	const struct symbol_extent *symbol;
	struct function_name function;
};

static void inquire(const struct image *image, uint64_t address, struct inquiry *inquiry)
{
	inquiry->address = address;
	inquiry->symbol = symbol_table_find(&image->symbols, address);
	function_name_from_symbol(&inquiry->function, inquiry->symbol ? inquiry->symbol->name : "");
}

static const struct frame_rule *rule_without_cfi(const struct image *image, struct inquiry *inquiry)
{
	const struct symbol_extent *symbol = inquiry->symbol;

	if (is_named(symbol, "_start") || is_named(symbol, "_start_c") ||
	    is_named(symbol, "makecontext"))
		return &frame_rule_outermost;
	if (!symbol && is_entry_code(image, inquiry->address)) {
		function_name_from_symbol(&inquiry->function, "_start");
		return &frame_rule_outermost;
	}
	if (precedes_context_start(image, inquiry->address)) {
		inquire(image, inquiry->address + 1, inquiry);
		return &frame_rule_outermost;
	}
	return frame_from_code(&image->cache->rules, image->arch, image->file, &image->symbols,
			       inquiry->address);
}

/* Also corrects the inquiry where the address is not what it seems. NULL without memory. */
static const struct frame_rule *find_rule(const struct image *image, struct inquiry *inquiry)
{
	struct interner *rules = &image->cache->rules;
	CLEANUP(free)
	Dwarf_Frame *row =
		find_row(image, inquiry->address) ?: find_signal_row(image, inquiry->address);
	const struct frame_rule *rule = go_rule(inquiry->function.text);

	if (rule)
		return rule;
	if (is_aarch64_signal_return(image, inquiry->address))
		rule = frame_rule_for_context(rules, image->arch, AARCH64_SIGNAL_REGISTERS);
	else if (row)
		rule = frame_rule_from_cfi(rules, image->arch, row);
	else
		rule = rule_without_cfi(image, inquiry);

	/* A signal handler returns to the first byte of the trampoline, not to after a call. */
	if (rule && rule->kind == FRAME_SIGNAL && !inquiry->symbol)
		inquire(image, inquiry->address + 1, inquiry);
	return rule;
}

static int add_location(const struct image *image, uint64_t offset, const struct inquiry *inquiry,
			uint32_t *location)
{
	struct catalog *catalog = image->cache->catalog;
	struct source_frames frames = { .count = 1 };
	uint32_t *function = &frames.items[0].function;

	if (catalog_add_string(catalog, inquiry->function.text, function) ||
	    (image->sources &&
	     source_map_find(image->sources, inquiry->address, *function, &frames)))
		return -ENOMEM;
	return catalog_add_location(catalog, image->module, offset, frames.items, frames.count,
				    location);
}

static int resolve(struct image *image, uint64_t offset, struct code_point *point)
{
	struct inquiry inquiry;
	uint64_t address;

	point->rule = &frame_rule_opaque;
	if (!image->file || !address_of_offset(image->file->elf, offset, &address))
		return catalog_add_location(image->cache->catalog, image->module, offset, NULL, 0,
					    &point->location);
	if (!image->loaded && load(image))
		return -ENOMEM;
	inquire(image, address, &inquiry);
	if (image->arch)
		point->rule = find_rule(image, &inquiry);
	return point->rule ? add_location(image, offset, &inquiry, &point->location) : -ENOMEM;
}

int image_find_point(struct image *image, uint64_t offset, struct code_point *point)
{
	struct code_point *known = hash_table_find(&image->points, offset);

	if (known) {
		*point = *known;
		return 0;
	}
	if (resolve(image, offset, point))
		return -ENOMEM;
	known = hash_table_insert(&image->points, offset, NULL);
	if (!known)
		return -ENOMEM;
	*known = *point;
	return 0;
}
