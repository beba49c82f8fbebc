// SPDX-License-Identifier: GPL-2.0-only
#include "elf/mapped_elf.h"

#include <elfutils/libdwelf.h>
#include <endian.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "util/file.h"
#include "util/units.h"

/* libelf edits the headers in place when it decompresses a section. */
#define PROTECTION (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_NORESERVE)

/* Real debug information shrinks about fivefold; zlib can hide a thousandfold. */
#define MAX_EXPANSION 100
#define ALWAYS_EXPANDED_BYTES (16 * MIB)

/* The signal handler may take this lock: no mapped byte is read while it is held. */
static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mapped_elf *files;
static struct sigaction previous_action;
static size_t page_size;

static bool replace_with_zeroes(const char *address)
{
	bool replaced = false;

	pthread_mutex_lock(&files_lock);
	for (struct mapped_elf *file = files; file && !replaced; file = file->next) {
		size_t offset = ((uintptr_t)address - (uintptr_t)file->bytes) & -page_size;

		replaced = offset < file->size &&
			   mmap((char *)file->bytes + offset, file->size - offset, PROTECTION,
				PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
	}
	pthread_mutex_unlock(&files_lock);
	return replaced;
}

static void on_bus_error(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == BUS_ADRERR && replace_with_zeroes(info->si_addr))
		return;
	sigaction(signal, &previous_action, NULL);
	raise(signal);
}

static void prepare(void)
{
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

	elf_version(EV_CURRENT);
	page_size = sysconf(_SC_PAGESIZE);
	sigaction(SIGBUS, &action, &previous_action);
}

/* Maps the file, or zeroes for -1. */
static struct mapped_elf *map(int fd, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	CLEANUP(free) struct mapped_elf *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	pthread_once(&once, prepare);
	file->size = size;
	file->bytes = mmap(NULL, size, PROTECTION, PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	if (file->bytes == MAP_FAILED)
		return NULL;

	pthread_mutex_lock(&files_lock);
	file->next = files;
	file->link = &files;
	if (files)
		files->link = &file->next;
	files = file;
	pthread_mutex_unlock(&files_lock);
	return TAKE(file);
}

/* What the section claims to hold once decompressed, in ELF's way or in .zdebug's; else 0. */
static uint64_t expanded_size(const struct mapped_elf *file, Elf_Scn *section,
			      const GElf_Shdr *header)
{
	struct cursor bytes = cursor_over(file->bytes, file->size);
	GElf_Chdr compression;
	char magic[4];
	uint64_t size;

	if (header->sh_flags & SHF_COMPRESSED)
		return gelf_getchdr(section, &compression) ? compression.ch_size : 0;
	if (header->sh_flags & SHF_ALLOC || !cursor_skip(&bytes, header->sh_offset) ||
	    !cursor_copy(&bytes, magic, sizeof(magic)) || !cursor_u64(&bytes, &size))
		return 0;
	return memcmp(magic, "ZLIB", sizeof(magic)) == 0 ? be64toh(size) : 0;
}

/* libelf and libdw decompress whatever they are shown, so a small file could fill the memory. */
static void hide_overcompressed_sections(struct mapped_elf *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);) {
		uint64_t size = expanded_size(file, section, &header);

		if (size > ALWAYS_EXPANDED_BYTES && size / MAX_EXPANSION > header.sh_size) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

static struct mapped_elf *parse(struct mapped_elf *file)
{
	GElf_Ehdr header;

	if (!file)
		return NULL;
	file->elf = elf_memory(file->bytes, file->size);
	if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &header)) {
		mapped_elf_free(file);
		return NULL;
	}
	hide_overcompressed_sections(file);
	return file;
}

struct mapped_elf *mapped_elf_from_fd(int fd)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
		return NULL;
	return parse(map(fd, status.st_size));
}

struct mapped_elf *mapped_elf_from_path(const char *untrusted_path)
{
	CLEANUP(close) int fd = file_open_regular(untrusted_path);

	return mapped_elf_from_fd(fd);
}

struct mapped_elf *mapped_elf_from_bytes(const void *bytes, size_t size)
{
	struct mapped_elf *file = map(-1, size);

	if (file)
		memcpy(file->bytes, bytes, size);
	return parse(file);
}

void mapped_elf_free(struct mapped_elf *file)
{
	if (!file)
		return;
	elf_end(file->elf);

	pthread_mutex_lock(&files_lock);
	*file->link = file->next;
	if (file->next)
		file->next->link = file->link;
	pthread_mutex_unlock(&files_lock);

	munmap(file->bytes, file->size);
	free(file);
}

Elf_Scn *mapped_elf_next_section(Elf *elf, const char *name, Elf_Scn *previous)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = previous; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(elf, names, header.sh_name);

		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

struct cursor mapped_elf_build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return cursor_over(bytes, size > 0 ? size : 0);
}

struct build_id_text build_id_text(struct cursor build_id)
{
	struct build_id_text result = { "" };

	if (build_id.left * 2 < sizeof(result.text))
		for (size_t i = 0; i < build_id.left; i++)
			snprintf(result.text + 2 * i, 3, "%02x", build_id.at[i]);
	return result;
}
