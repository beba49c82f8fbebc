// SPDX-License-Identifier: GPL-2.0-only
#include "elf/libcs.h"

#include <fcntl.h>
#include <limits.h>

#include "elf/elf_file.h"
#include "elf/loader_paths.h"
#include "elf/root.h"

#define GLIBC_NAME "libc.so.6"

struct search {
	struct libcs *libcs;
	int root;
};

static bool kernel_runs(const struct elf_file *file)
{
	int byte_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;

	return file->arch && file->header.e_ident[EI_DATA] == byte_order &&
	       arch_runs_here(file->arch);
}

static int add(struct libcs *libcs, int root, const char *path)
{
	CLEANUP(close) int fd = root_open_regular(root, path);
	struct libc libc = { 0 };
	int result = fd < 0 ? fd : file_identify(fd, &libc.id);

	if (result)
		return result;
	vector_for_each(known, &libcs->list) {
		if (file_id_equal(known->id, libc.id))
			return 0;
	}

	CLEANUP(elf_file_close) struct elf_file *file = elf_file_open(fd);

	if (!file)
		return -ENOEXEC;
	libc.arch = file->arch;
	libc.runnable = kernel_runs(file);
	libc.path = realpath(descriptor_path(fd).text, NULL);
	libc.fd = libc.path ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
	result = libc.fd < 0 ? -errno : vector_push(&libcs->list, libc);
	if (result) {
		cleanup_close(&libc.fd);
		free(libc.path);
	}
	return result;
}

int libcs_add(struct libcs *libcs, const char *path, struct error *err)
{
	int result = add(libcs, ROOT_OF_MACHINE, path);

	if (result == -ENOEXEC || result == -EINVAL)
		return error_explain(err, ENOEXEC, "'%s' is not an ELF library or program", path);
	return result ? error_set(err, result, "cannot open '%s'", path) : 0;
}

/* Most candidates do not exist. Only a lack of means to look is an error. */
static int consider(void *context, const char *path)
{
	struct search *search = context;
	int result = add(search->libcs, search->root, path);

	return result == -ENOMEM || result == -EMFILE || result == -ENOSYS ? result : 0;
}

static int consider_with_tuned_builds(void *context, const char *path)
{
	struct search *search = context;
	const char *name = strrchr(path, '/');
	char pattern[PATH_MAX];
	int result = consider(search, path);

	if (result || !name)
		return result;
	snprintf(pattern, sizeof(pattern), "%.*s/glibc-hwcaps/*%s", (int)(name - path), path, name);
	return root_glob(search->root, pattern, consider, search);
}

int libcs_discover(struct libcs *libcs, const char *root, struct error *err)
{
	CLEANUP(close) int fd = root ? open(root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	struct search search = { libcs, root ? fd : ROOT_OF_MACHINE };

	if (root && fd < 0)
		return error_set(err, errno, "cannot open the folder '%s'", root);

	CLEANUP(loader_paths_fini) struct loader_paths paths;
	int result = loader_paths_init(&paths, search.root);

	if (!result)
		result = loader_paths_search(&paths, GLIBC_NAME, consider_with_tuned_builds,
					     &search);
	return result ? error_set(err, result, "cannot search for " GLIBC_NAME) : 0;
}

int libcs_discover_musl(struct libcs *libcs, struct error *err)
{
	struct search search = { libcs, ROOT_OF_MACHINE };
	int result = root_glob(search.root, "/lib/ld-musl-*.so.1", consider, &search);

	return result ? error_set(err, result, "cannot search for musl") : 0;
}

void libcs_fini(struct libcs *libcs)
{
	vector_for_each(libc, &libcs->list) {
		close(libc->fd);
		free(libc->path);
	}
	vector_fini(&libcs->list);
}
