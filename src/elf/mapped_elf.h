// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_MAPPED_ELF_H
#define MEMPROBE_ELF_MAPPED_ELF_H

/*
 * An ELF file in memory. It holds no descriptor, yet stays readable after the file is deleted or
 * replaced. If the file shrinks, the lost part reads as zeroes: a SIGBUS handler sees to that, so
 * a thread that reads one must not block that signal.
 */

#include <gelf.h>

#include "util/cleanup.h"
#include "util/cursor.h"

struct mapped_elf {
	Elf *elf;
	void *bytes;
	size_t size;
	struct mapped_elf *next, **link; /* private */
};

/* These return NULL for anything but a readable ELF file. `fd` stays the caller's. */
struct mapped_elf *mapped_elf_from_fd(int fd);
struct mapped_elf *mapped_elf_from_path(const char *untrusted_path);
struct mapped_elf *mapped_elf_from_bytes(const void *bytes, size_t size); /* copies them */

void mapped_elf_free(struct mapped_elf *file);
DEFINE_CLEANUP(struct mapped_elf *, mapped_elf_free)

/* The next section of that name that has content, the first for NULL, or NULL at the end. */
Elf_Scn *mapped_elf_next_section(Elf *elf, const char *name, Elf_Scn *previous);

static inline Elf_Scn *mapped_elf_section(Elf *elf, const char *name)
{
	return mapped_elf_next_section(elf, name, NULL);
}

/* The build-id, valid as long as the file; empty if there is none. */
struct cursor mapped_elf_build_id(Elf *elf);

/* The same in hexadecimal, as file names spell it. Empty for none, or for one too long. */
struct build_id_text {
	char text[129];
};
struct build_id_text build_id_text(struct cursor build_id);

#endif
