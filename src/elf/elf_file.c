// SPDX-License-Identifier: GPL-2.0-only
#include "elf/elf_file.h"

#include "util/macros.h"

enum {
	MAX_SEGMENTS = 1024,
	MAX_DYNAMIC_ENTRIES = 4096,
};

static bool read_segments(struct elf_file *file)
{
	size_t count;

	if (elf_getphdrnum(file->mapped->elf, &count) || count > MAX_SEGMENTS ||
	    vector_resize(&file->segments, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getphdr(file->mapped->elf, i, &file->segments.items[i]))
			return false;
	}
	return true;
}

struct elf_file *elf_file_open(int fd)
{
	CLEANUP(elf_file_close) struct elf_file *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	file->mapped = mapped_elf_from_fd(fd);
	if (!file->mapped || !gelf_getehdr(file->mapped->elf, &file->header) ||
	    (file->header.e_type != ET_EXEC && file->header.e_type != ET_DYN) ||
	    !read_segments(file))
		return NULL;
	file->arch = arch_for_elf(file->header.e_machine,
				  file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
	return TAKE(file);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	vector_fini(&file->segments);
	mapped_elf_free(file->mapped);
	free(file);
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	vector_for_each(segment, &file->segments) {
		if (segment->p_type == type)
			return segment;
	}
	return NULL;
}

static struct cursor segment_bytes(const struct elf_file *file, const GElf_Phdr *segment)
{
	struct cursor whole = cursor_over(file->mapped->bytes, file->mapped->size);

	if (!segment || !cursor_skip(&whole, segment->p_offset))
		return cursor_over(NULL, 0);
	return cursor_over(whole.at, MIN(whole.left, segment->p_filesz));
}

static const GElf_Phdr *segment_loading(const struct elf_file *file, uint64_t address)
{
	vector_for_each(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && address >= segment->p_vaddr &&
		    address - segment->p_vaddr < segment_bytes(file, segment).left)
			return segment;
	}
	return NULL;
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
	const GElf_Phdr *segment = segment_loading(file, address);
	struct cursor bytes = segment_bytes(file, segment);

	if (segment)
		cursor_skip(&bytes, address - segment->p_vaddr);
	return bytes;
}

bool elf_file_code_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = segment_loading(file, address);

	if (!segment || !(segment->p_flags & PF_X))
		return false;
	*offset = address - segment->p_vaddr + segment->p_offset;
	return true;
}

const char *elf_file_interpreter(const struct elf_file *file)
{
	struct cursor bytes = segment_bytes(file, elf_file_segment(file, PT_INTERP));
	const char *path;

	return cursor_string(&bytes, &path) ? path : NULL;
}

bool elf_file_dynamic_value(const struct elf_file *file, int64_t tag, size_t index, uint64_t *value)
{
	struct cursor bytes = segment_bytes(file, elf_file_segment(file, PT_DYNAMIC));
	bool wide = file->header.e_ident[EI_CLASS] == ELFCLASS64;

	for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
		union {
			Elf32_Dyn narrow;
			Elf64_Dyn wide;
		} entry;
		Elf_Data data = { .d_buf = &entry,
				  .d_type = ELF_T_DYN,
				  .d_version = EV_CURRENT,
				  .d_size = wide ? sizeof(entry.wide) : sizeof(entry.narrow) };

		if (!cursor_copy(&bytes, &entry, data.d_size) ||
		    !gelf_xlatetom(file->mapped->elf, &data, &data, file->header.e_ident[EI_DATA]))
			break;

		int64_t found = wide ? entry.wide.d_tag : entry.narrow.d_tag;

		if (found == DT_NULL)
			break;
		if (found == tag && index-- == 0) {
			*value = wide ? entry.wide.d_un.d_val : entry.narrow.d_un.d_val;
			return true;
		}
	}
	return false;
}

const char *elf_file_dynamic_string(const struct elf_file *file, int64_t tag, size_t index)
{
	uint64_t table, offset;
	const char *text;

	if (!elf_file_dynamic_value(file, DT_STRTAB, 0, &table) ||
	    !elf_file_dynamic_value(file, tag, index, &offset))
		return NULL;

	struct cursor bytes = elf_file_bytes_at(file, table + offset);

	return cursor_string(&bytes, &text) ? text : NULL;
}

bool elf_file_is_static_program(const struct elf_file *file)
{
	uint64_t flags;

	if (elf_file_interpreter(file))
		return false;
	return file->header.e_type == ET_EXEC ||
	       (elf_file_dynamic_value(file, DT_FLAGS_1, 0, &flags) && (flags & DF_1_PIE));
}
