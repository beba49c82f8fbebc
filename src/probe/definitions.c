// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <string.h>

#include "probe/allocator.h"
#include "util/file.h"
#include "util/units.h"

#define MAX_FILE_SIZE MIB

int definitions_new(struct definitions **result, struct error *err)
{
	CLEANUP(definitions_free) struct definitions *definitions = calloc(1, sizeof(*definitions));

	if (!definitions)
		return error_no_memory(err);
	for (const struct built_in_file *file = built_in_files; file->name; file++) {
		if (definitions_parse(definitions, file->name, file->text, true, err))
			return -err->code;
	}
	*result = TAKE(definitions);
	return 0;
}

void allocator_fini(struct allocator *allocator)
{
	vector_fini(&allocator->libraries.list);
	vector_fini(&allocator->excluded.list);
	vector_fini(&allocator->known_as.list);
	vector_fini(&allocator->required.list);
	vector_fini(&allocator->prefixes.list);
	vector_fini(&allocator->unless_calling.list);
	vector_fini(&allocator->always_with.list);
	vector_fini(&allocator->functions);
}

void definitions_free(struct definitions *definitions)
{
	if (!definitions)
		return;
	vector_for_each(allocator, &definitions->allocators)
		allocator_fini(allocator);
	vector_fini(&definitions->allocators);
	interner_fini(&definitions->strings);
	free(definitions);
}

int definitions_load(struct definitions *definitions, const char *path, struct error *err)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	int result = file_read(path, MAX_FILE_SIZE, &text, &size);

	if (result == -EFBIG)
		return error_explain(err, EFBIG, "%s: a probe file may hold at most %s", path,
				     units_bytes(MAX_FILE_SIZE).text);
	if (result)
		return error_set(err, result, "cannot read the probe file '%s'", path);
	if (strlen(text) != size) {
		error_explain(err, EINVAL, "%s:1: holds NUL bytes, so it is UTF-16 or not text",
			      path);
		return error_remedy(err, "save it as UTF-8");
	}
	return definitions_parse(definitions, path, text, false, err);
}

static bool matches_any(const struct words *globs, const char *file_name)
{
	vector_for_each(glob, &globs->list) {
		if (file_name && fnmatch(*glob, file_name, 0) == 0)
			return true;
	}
	return false;
}

bool allocator_accepts_names(const struct allocator *allocator, const char *file_name,
			     const char *own_name)
{
	if (matches_any(&allocator->excluded, file_name) ||
	    matches_any(&allocator->excluded, own_name))
		return false;
	return !allocator->libraries.list.count || matches_any(&allocator->libraries, file_name) ||
	       matches_any(&allocator->libraries, own_name);
}

bool definitions_expect_library(const struct definitions *definitions, const char *file_name)
{
	vector_for_each(allocator, &definitions->allocators) {
		if (allocator->built_in ? matches_any(&allocator->known_as, file_name)
					: allocator_accepts_names(allocator, file_name, NULL))
			return true;
	}
	return false;
}
