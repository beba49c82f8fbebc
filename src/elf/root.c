// SPDX-License-Identifier: GPL-2.0-only
#include "elf/root.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "util/cleanup.h"
#include "util/file.h"

static int locate(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int fd = root == ROOT_OF_MACHINE ? open(path, O_PATH | O_CLOEXEC)
					 : syscall(SYS_openat2, root, path, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

int root_open_regular(int root, const char *path)
{
	CLEANUP(close) int handle = locate(root, path);

	return handle < 0 ? handle : file_open_regular(descriptor_path(handle).text);
}

int root_read(int root, const char *path, size_t limit, char **text, size_t *size)
{
	CLEANUP(close) int fd = root_open_regular(root, path);

	return fd < 0 ? fd : file_read(descriptor_path(fd).text, limit, text, size);
}

struct expansion {
	int root;
	int (*visit)(void *context, const char *path);
	void *context;
};

/* The first `settled` bytes of the pattern are names already found, whatever they contain. */
static int expand(const struct expansion *expansion, const char *pattern, size_t settled)
{
	const char *wildcard = strpbrk(pattern + settled, "*?[");

	if (!wildcard)
		return expansion->visit(expansion->context, pattern);

	const char *slash = memrchr(pattern, '/', wildcard - pattern);

	if (!slash)
		return 0;

	const char *rest = strchrnul(wildcard, '/');
	CLEANUP(free) char *folder = strndup(pattern, slash + 1 - pattern);
	CLEANUP(free) char *component = strndup(slash + 1, rest - slash - 1);

	if (!folder || !component)
		return -ENOMEM;

	CLEANUP(close) int handle = locate(expansion->root, folder);
	CLEANUP(free) struct dirent **entries = NULL;
	int count = handle < 0 ? 0 : scandirat(handle, ".", &entries, NULL, alphasort);
	int result = 0;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char next[PATH_MAX];

		if (result >= 0 && fnmatch(component, name, FNM_PERIOD) == 0 &&
		    snprintf(next, sizeof(next), "%s%s%s", folder, name, rest) < PATH_MAX)
			result = expand(expansion, next, strlen(folder) + strlen(name));
		free(entries[i]);
	}
	return result;
}

int root_glob(int root, const char *pattern, int (*visit)(void *context, const char *path),
	      void *context)
{
	return expand(&(struct expansion){ root, visit, context }, pattern, 0);
}
