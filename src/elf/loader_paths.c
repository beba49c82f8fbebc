// SPDX-License-Identifier: GPL-2.0-only
#include "elf/loader_paths.h"

#include <ctype.h>
#include <limits.h>

#include "elf/root.h"
#include "util/cleanup.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"

enum {
	CACHE_HEADER_SIZE = 48,
	CACHE_ENTRY_SIZE = 24,
	/* Bounds the work that an include cycle can cause. */
	MAX_CONFIGURATION_FILES = 256,
};

static const char *const customary_folders[] = {
	"/lib/*-linux-*", "/usr/lib/*-linux-*", "/lib64",	  "/usr/lib64",
	"/lib",		  "/usr/lib",		"/lib32",	  "/usr/lib32",
	"/libx32",	  "/usr/libx32",	"/usr/local/lib",
};

struct configuration {
	struct loader_paths *paths;
	struct interner files;
};

static int add_folder(void *context, const char *folder)
{
	struct loader_paths *paths = context;
	uint32_t index;

	return interner_add(&paths->folders, folder, strlen(folder), &index);
}

static int read_configuration(void *context, const char *path);

static int read_line(struct configuration *configuration, const char *path, char *line)
{
	char *rest;
	int result = 0;

	*strchrnul(line, '#') = '\0';
	for (char *end = strchr(line, '\0'); end > line && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	line += strspn(line, " \t");
	if (line[0] == '/')
		return add_folder(configuration->paths, line);
	if (!text_starts_with(line, "include"))
		return 0;

	strtok_r(line, " \t", &rest);
	for (char *word; !result && (word = strtok_r(NULL, " \t", &rest));) {
		int folder_length = word[0] == '/' ? 0 : text_file_name(path) - path;
		char pattern[PATH_MAX];

		snprintf(pattern, sizeof(pattern), "%.*s%s", folder_length, path, word);
		result = root_glob(configuration->paths->root, pattern, read_configuration,
				   configuration);
	}
	return result;
}

static int read_configuration(void *context, const char *path)
{
	struct configuration *configuration = context;
	CLEANUP(free) char *text = NULL;
	uint32_t index;

	if (interner_count(&configuration->files) >= MAX_CONFIGURATION_FILES ||
	    interner_find(&configuration->files, path, strlen(path), &index) ||
	    root_read(configuration->paths->root, path, MIB, &text, NULL))
		return 0;

	int result = interner_add(&configuration->files, path, strlen(path), &index);

	for (char *rest = text; !result && rest;)
		result = read_line(configuration, path, strsep(&rest, "\n"));
	return result;
}

static void read_cache(struct loader_paths *paths)
{
	size_t size;

	if (root_read(paths->root, "/etc/ld.so.cache", 64 * MIB, &paths->cache_file, &size))
		return;

	/* Before glibc 2.32 a table in an older format comes first. */
	const char *header = memmem(paths->cache_file, size, CACHE_MAGIC, strlen(CACHE_MAGIC));

	if (header)
		paths->cache = cursor_over(header, paths->cache_file + size - header);
}

int loader_paths_init(struct loader_paths *paths, int root)
{
	struct configuration configuration = { .paths = paths };

	*paths = (struct loader_paths){ .root = root };
	read_cache(paths);

	int result = read_configuration(&configuration, "/etc/ld.so.conf");

	interner_fini(&configuration.files);
	for (size_t i = 0; !result && i < ARRAY_SIZE(customary_folders); i++)
		result = root_glob(root, customary_folders[i], add_folder, paths);
	return result;
}

void loader_paths_fini(struct loader_paths *paths)
{
	free(paths->cache_file);
	interner_fini(&paths->folders);
}

static const char *cache_string(struct cursor cache, uint32_t offset)
{
	const char *text;

	return cursor_skip(&cache, offset) && cursor_string(&cache, &text) ? text : "";
}

static int search_cache(struct cursor cache, const char *name,
			int (*visit)(void *context, const char *path), void *context)
{
	struct cursor entries = cache, header, entry;
	uint32_t count, flags, key, value;
	int result = 0;

	if (!cursor_bytes(&entries, CACHE_HEADER_SIZE, &header) ||
	    !cursor_skip(&header, strlen(CACHE_MAGIC)) || !cursor_u32(&header, &count))
		return 0;
	while (!result && count-- && cursor_bytes(&entries, CACHE_ENTRY_SIZE, &entry)) {
		if (cursor_u32(&entry, &flags) && cursor_u32(&entry, &key) &&
		    cursor_u32(&entry, &value) && strcmp(cache_string(cache, key), name) == 0)
			result = visit(context, cache_string(cache, value));
	}
	return result;
}

int loader_paths_search(const struct loader_paths *paths, const char *name,
			int (*visit)(void *context, const char *path), void *context)
{
	int result = search_cache(paths->cache, name, visit, context);

	for (size_t i = 0; !result && i < interner_count(&paths->folders); i++) {
		const char *folder = interner_get(&paths->folders, i)->bytes;
		char path[PATH_MAX];

		if (snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX)
			result = visit(context, path);
	}
	return result;
}
