// SPDX-License-Identifier: GPL-2.0-only
#include "elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <limits.h>
#include <lzma.h>
#include <stdarg.h>
#include <zlib.h>

#include "util/error.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_EMBEDDED_SIZE (256 * MIB)

/* The file being looked for. */
struct wanted {
	struct cursor build_id;
	const char *name; /* absolute, or relative to the owner's folder; NULL if not known */
	bool has_crc;
	GElf_Word crc;
	const char *owner_path;
};

static bool same_build_id(struct cursor a, struct cursor b)
{
	return a.left && a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

static bool is_wanted(const struct mapped_elf *file, const struct wanted *wanted)
{
	struct cursor build_id = mapped_elf_build_id(file->elf);

	/* A link may lead back to the stripped file, which has the same build-id. */
	if (!mapped_elf_section(file->elf, ".symtab") &&
	    !mapped_elf_section(file->elf, ".debug_info") &&
	    !mapped_elf_section(file->elf, ".debug_str"))
		return false;
	if (build_id.left && wanted->build_id.left)
		return same_build_id(build_id, wanted->build_id);
	return wanted->has_crc && crc32_z(0, file->bytes, file->size) == wanted->crc;
}

static PRINTF_LIKE(2) struct mapped_elf *try_path(const struct wanted *wanted, const char *format,
						  ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	CLEANUP(mapped_elf_free) struct mapped_elf *file = mapped_elf_from_path(path);

	return file && is_wanted(file, wanted) ? TAKE(file) : NULL;
}

static struct mapped_elf *find_by_build_id(const struct wanted *wanted, const char *root)
{
	struct build_id_text id = build_id_text(wanted->build_id);

	if (!id.text[0])
		return NULL;
	return try_path(wanted, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id.text,
			id.text + 2);
}

static struct mapped_elf *find_by_name(const struct wanted *wanted, const char *root)
{
	const char *name = wanted->name;
	const char *folder = wanted->owner_path;
	int length = text_file_name(folder) - folder;

	if (!name)
		return NULL;
	if (name[0] == '/')
		return try_path(wanted, "%s%s", root, name);
	return try_path(wanted, "%s%.*s%s", root, length, folder, name) ?:
	       try_path(wanted, "%s%.*s.debug/%s", root, length, folder, name) ?:
	       try_path(wanted, "%s" DEBUG_FOLDER "%.*s%s", root, length, folder, name);
}

static struct mapped_elf *find_under(const struct wanted *wanted, const char *root)
{
	return root ? find_by_build_id(wanted, root) ?: find_by_name(wanted, root) : NULL;
}

/* The only use of libdwfl, which is the only part of libdw that goes to the network. */
static struct mapped_elf *download(const struct wanted *wanted)
{
	static char no_folders[] = "";
	static char *search_path = no_folders;
	static const Dwfl_Callbacks callbacks = { .debuginfo_path = &search_path };
	Dwfl *session = wanted->build_id.left ? dwfl_begin(&callbacks) : NULL;
	Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, 1) : NULL;
	CLEANUP(free) char *name = NULL;
	CLEANUP(close) int fd = -1;

	if (module &&
	    !dwfl_module_report_build_id(module, wanted->build_id.at, wanted->build_id.left, 0))
		fd = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &name);
	dwfl_end(session);

	CLEANUP(mapped_elf_free) struct mapped_elf *file = mapped_elf_from_fd(fd);

	return file && is_wanted(file, wanted) ? TAKE(file) : NULL;
}

static struct mapped_elf *find(const struct wanted *wanted, const struct debug_search *search)
{
	struct mapped_elf *file = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(search->roots) && !file; i++)
		file = find_under(wanted, search->roots[i]);
	if (!file)
		file = find_under(wanted, "");
	return file || !search->debuginfod ? file : download(wanted);
}

/* Stripping moves no code, so two files without build-ids can be told apart by their layout. */
static bool same_layout(Elf *a, Elf *b)
{
	GElf_Ehdr header_a, header_b;
	GElf_Phdr segment_a, segment_b;

	if (!gelf_getehdr(a, &header_a) || !gelf_getehdr(b, &header_b) ||
	    header_a.e_entry != header_b.e_entry || header_a.e_phnum != header_b.e_phnum)
		return false;
	for (int i = 0; i < header_a.e_phnum; i++)
		if (!gelf_getphdr(a, i, &segment_a) || !gelf_getphdr(b, i, &segment_b) ||
		    segment_a.p_vaddr != segment_b.p_vaddr ||
		    segment_a.p_memsz != segment_b.p_memsz)
			return false;
	return true;
}

static struct mapped_elf *try_symbol_file(Elf *elf, struct cursor build_id, const char *path)
{
	CLEANUP(mapped_elf_free) struct mapped_elf *file = path ? mapped_elf_from_path(path) : NULL;

	if (!file)
		return NULL;
	if (build_id.left ? same_build_id(build_id, mapped_elf_build_id(file->elf))
			  : same_layout(elf, file->elf))
		return TAKE(file);
	return NULL;
}

struct mapped_elf *debug_file_find(Elf *elf, const char *path, const struct debug_search *search)
{
	struct wanted wanted = { .build_id = mapped_elf_build_id(elf), .owner_path = path };

	wanted.name = dwelf_elf_gnu_debuglink(elf, &wanted.crc);
	wanted.has_crc = wanted.name;
	return try_symbol_file(elf, wanted.build_id, search->symbol_file) ?: find(&wanted, search);
}

struct mapped_elf *debug_file_embedded(Elf *elf)
{
	Elf_Data *packed = elf_rawdata(mapped_elf_section(elf, ".gnu_debugdata"), NULL);

	if (!packed || !packed->d_buf)
		return NULL;

	/* Only the pages written to take memory. */
	CLEANUP(free) uint8_t *bytes = malloc(MAX_EMBEDDED_SIZE);
	uint64_t memory_limit = MAX_EMBEDDED_SIZE;
	size_t consumed = 0, size = 0;

	if (!bytes ||
	    lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &consumed,
				      packed->d_size, bytes, &size, MAX_EMBEDDED_SIZE) != LZMA_OK)
		return NULL;
	return mapped_elf_from_bytes(bytes, size);
}

void debug_file_hide_section(struct mapped_elf *file, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = mapped_elf_next_section(file->elf, name, section)) &&
	       gelf_getshdr(section, &header)) {
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
}

static Dwarf *begin_dwarf(struct mapped_elf *file)
{
	/* Shown the link, libdw opens whatever it names, even a FIFO, and keeps the descriptor. */
	debug_file_hide_section(file, ".gnu_debugaltlink");
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static struct mapped_elf *find_shared(Elf *elf, const char *path, const struct debug_search *search)
{
	Elf_Data *link = elf_rawdata(mapped_elf_section(elf, ".gnu_debugaltlink"), NULL);
	struct wanted wanted = { .owner_path = path };

	if (!link || !link->d_buf)
		return NULL;
	wanted.build_id = cursor_over(link->d_buf, link->d_size);
	return cursor_string(&wanted.build_id, &wanted.name) ? find(&wanted, search) : NULL;
}

bool debug_dwarf_open(struct debug_dwarf *result, struct mapped_elf *file, const char *path,
		      const struct debug_search *search)
{
	*result = (struct debug_dwarf){ .shared_file = find_shared(file->elf, path, search) };
	result->dwarf = begin_dwarf(file);
	if (result->dwarf && result->shared_file)
		result->shared = begin_dwarf(result->shared_file);
	if (result->shared)
		dwarf_setalt(result->dwarf, result->shared);
	if (!result->dwarf)
		debug_dwarf_close(result);
	return result->dwarf;
}

void debug_dwarf_close(struct debug_dwarf *dwarf)
{
	dwarf_end(dwarf->dwarf);
	dwarf_end(dwarf->shared);
	mapped_elf_free(dwarf->shared_file);
	*dwarf = (struct debug_dwarf){ 0 };
}
