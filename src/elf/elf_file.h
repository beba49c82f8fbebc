// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_ELF_FILE_H
#define MEMPROBE_ELF_ELF_FILE_H

/* An untrusted executable or shared library: its CPU, its code and what it asks of the loader. */

#include "arch/arch.h"
#include "elf/mapped_elf.h"
#include "util/vector.h"

struct elf_file {
	struct mapped_elf *mapped;
	GElf_Ehdr header;
	const struct arch *arch; /* NULL for a CPU that has no table */
	VECTOR(GElf_Phdr) segments;
};

/* NULL for anything but an ELF executable or shared library. `fd` stays the caller's. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_close)

/* The first segment of that type, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

/* What the file loads at an address, up to the end of its segment. Empty if nothing. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address);

/* Where the instruction at an address lies in the file. False outside executable segments. */
bool elf_file_code_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* The loader that the file asks for, or NULL. */
const char *elf_file_interpreter(const struct elf_file *file);

/* The value of the dynamic section's `index`th entry with that tag. */
bool elf_file_dynamic_value(const struct elf_file *file, int64_t tag, size_t index,
			    uint64_t *value);

/* The same for a tag whose value is a string, such as DT_NEEDED. NULL if there is none. */
const char *elf_file_dynamic_string(const struct elf_file *file, int64_t tag, size_t index);

/* Whether this is a program that runs without a loader, position-independent or not. */
bool elf_file_is_static_program(const struct elf_file *file);

#endif
