// SPDX-License-Identifier: GPL-2.0-only
/* Follows the loader's own order: breadth first, and each library name resolved once. */
#include "elf/dependencies.h"

#include <limits.h>
#include <sys/auxv.h>

#include "elf/elf_file.h"
#include "elf/loader_paths.h"
#include "elf/root.h"
#include "util/file.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

enum {
	MAX_FILES = 4096,
	MAX_SCRIPT_DEPTH = 5,
	SHEBANG_SIZE = 256,
	FOUND = 1,
};

struct object {
	struct elf_file *file;
	char *path;
	struct file_id id;
	size_t loader; /* the object that asked for it; the program is its own */
};

struct walk {
	int (*visit)(void *context, int fd, const char *path, struct error *err);
	void *context;
	struct error *err;
	struct loader_paths system;
	struct interner visited; /* file identities */

	/* Of the program at hand. */
	VECTOR(struct object) objects;
	struct interner names;
	char lib_folder[PATH_MAX]; /* what $LIB stands for */
	size_t asking;
};

static int only_failure(int result)
{
	return MIN(result, 0);
}

static int visit_once(struct walk *walk, int fd, const struct object *object)
{
	uint32_t index;

	if (interner_find(&walk->visited, &object->id, sizeof(object->id), &index))
		return 0;
	if (interner_add(&walk->visited, &object->id, sizeof(object->id), &index))
		return error_no_memory(walk->err);
	return only_failure(walk->visit(walk->context, fd, object->path, walk->err));
}

/* Returns FOUND if the loader would take the file, 0 if it would look further. */
static int load(void *context, const char *path)
{
	struct walk *walk = context;
	CLEANUP(close) int fd = file_open_regular(path);
	CLEANUP(elf_file_close) struct elf_file *file = elf_file_open(fd);
	struct file_id id;

	if (!file || file_identify(fd, &id) || walk->objects.count >= MAX_FILES ||
	    (walk->objects.count && file->arch != walk->objects.items[0].file->arch))
		return 0;
	vector_for_each(object, &walk->objects) {
		if (file_id_equal(object->id, id))
			return FOUND;
	}

	/* A library's $ORIGIN is the folder in which it was found; a program's is its real one. */
	CLEANUP(free) char *real_path = realpath(path, NULL);
	CLEANUP(free)
	char *found_path = real_path ? strdup(walk->objects.count ? path : real_path) : NULL;

	if (!found_path)
		return 0;
	if (vector_reserve(&walk->objects, walk->objects.count + 1))
		return error_no_memory(walk->err);
	walk->objects.items[walk->objects.count++] =
		(struct object){ TAKE(file), TAKE(found_path), id, walk->asking };
	return visit_once(walk, fd, &(struct object){ .path = real_path, .id = id }) ?: FOUND;
}

/* Steps over "$NAME" or "${NAME}". */
static bool skip_token(const char **text, const char *name)
{
	const char *at = *text;
	bool braces = text_starts_with(at, "${");

	if (*at != '$' || !text_starts_with(at + 1 + braces, name))
		return false;
	at += 1 + braces + strlen(name);
	if (braces && *at++ != '}')
		return false;
	*text = at;
	return true;
}

static int load_expanded(struct walk *walk, const char *text, const char *owner)
{
	const char *platform = (const char *)getauxval(AT_PLATFORM);
	char path[PATH_MAX];
	size_t used = 0;

	while (*text && used < sizeof(path)) {
		const char *piece = text;
		int length = INT_MAX;

		if (skip_token(&text, "ORIGIN")) {
			piece = strchr(owner, '/') ? owner : ".";
			length = MAX(text_file_name(owner) - owner - 1, 1);
		} else if (skip_token(&text, "LIB")) {
			piece = walk->lib_folder;
		} else if (platform && skip_token(&text, "PLATFORM")) {
			piece = platform;
		} else {
			length = 1;
			text++;
		}
		used += snprintf(path + used, sizeof(path) - used, "%.*s", length, piece);
	}
	return used && used < sizeof(path) ? load(walk, path) : 0;
}

static int search_list(struct walk *walk, const char *list, const char *owner, const char *name)
{
	int result = 0;

	for (const char *at = list && *list ? list : NULL; !result && at;) {
		int length = strcspn(at, ":;");
		char path[PATH_MAX];

		if (snprintf(path, sizeof(path), "%.*s/%s", length ?: 1, length ? at : ".", name) <
		    PATH_MAX)
			result = load_expanded(walk, path, owner);
		at = at[length] ? at + length + 1 : NULL;
	}
	return result;
}

static int search_rpaths(struct walk *walk, const char *name)
{
	for (size_t i = walk->asking;; i = walk->objects.items[i].loader) {
		struct object owner = walk->objects.items[i];
		int result = search_list(walk, elf_file_dynamic_string(owner.file, DT_RPATH, 0),
					 owner.path, name);

		if (result || i == 0)
			return result;
	}
}

static int resolve(struct walk *walk, const char *name)
{
	struct object asking = walk->objects.items[walk->asking];
	const char *runpath = elf_file_dynamic_string(asking.file, DT_RUNPATH, 0);
	const char *program = walk->objects.items[0].path;
	uint32_t index;

	if (strchr(name, '/'))
		return only_failure(load_expanded(walk, name, asking.path));
	if (interner_find(&walk->names, name, strlen(name), &index))
		return 0;
	if (interner_add(&walk->names, name, strlen(name), &index))
		return error_no_memory(walk->err);

	int result = runpath ? 0 : search_rpaths(walk, name);

	result = result ?: search_list(walk, getenv("LD_LIBRARY_PATH"), program, name);
	result = result ?: search_list(walk, runpath, asking.path, name);
	result = result ?: loader_paths_search(&walk->system, name, load, walk);
	return only_failure(result);
}

static int preload(struct walk *walk, const char *list)
{
	CLEANUP(free) char *copy = list ? strdup(list) : NULL;
	int result = 0;

	for (char *rest = copy; !result && rest;) {
		const char *name = strsep(&rest, ": \t\n");

		if (*name)
			result = resolve(walk, name);
	}
	return result;
}

/* The loader's own folder, such as "lib64" or "lib/x86_64-linux-gnu". */
static void set_lib_folder(struct walk *walk, const char *interpreter)
{
	CLEANUP(free) char *path = realpath(interpreter, NULL);
	const char *start = path ? strstr(path, "/lib") : NULL;
	int length = start ? text_file_name(path) - start - 2 : 0;

	snprintf(walk->lib_folder, sizeof(walk->lib_folder), "%.*s", length > 0 ? length : 3,
		 length > 0 ? start + 1 : "lib");
}

static int load_libraries(struct walk *walk)
{
	const char *interpreter = elf_file_interpreter(walk->objects.items[0].file);
	CLEANUP(free) char *system_preloads = NULL;

	if (!interpreter)
		return 0;
	set_lib_folder(walk, interpreter);
	root_read(ROOT_OF_MACHINE, "/etc/ld.so.preload", MIB, &system_preloads, NULL);

	int result = load(walk, interpreter);

	if (result >= 0)
		result = preload(walk, getenv("LD_PRELOAD")) ?: preload(walk, system_preloads);
	for (; !result && walk->asking < walk->objects.count; walk->asking++) {
		const struct elf_file *file = walk->objects.items[walk->asking].file;
		const char *name;

		for (size_t i = 0; !result && (name = elf_file_dynamic_string(file, DT_NEEDED, i));
		     i++)
			result = resolve(walk, name);
	}
	return result;
}

static int walk_binary(struct walk *walk, const char *path)
{
	int result = load(walk, path);

	if (result == FOUND)
		result = load_libraries(walk);
	vector_for_each(object, &walk->objects) {
		elf_file_close(object->file);
		free(object->path);
	}
	vector_fini(&walk->objects);
	interner_fini(&walk->names);
	walk->names = (struct interner){ 0 };
	walk->asking = 0;
	return result;
}

/* As execvp does. */
static int open_program(const char *name, char path[PATH_MAX])
{
	const char *at = strchr(name, '/') ? NULL : getenv("PATH") ?: "/bin:/usr/bin";

	snprintf(path, PATH_MAX, "%s", name);
	while (at) {
		int length = strcspn(at, ":");

		snprintf(path, PATH_MAX, "%.*s/%s", length ?: 1, length ? at : ".", name);
		if (access(path, X_OK) == 0)
			break;
		at = at[length] ? at + length + 1 : NULL;
	}
	return file_open_regular(path);
}

static int walk_program(struct walk *walk, const char *name, int depth)
{
	char path[PATH_MAX], line[SHEBANG_SIZE] = "";
	CLEANUP(close) int fd = open_program(name, path);

	if (fd < 0 || depth > MAX_SCRIPT_DEPTH || read(fd, line, sizeof(line) - 1) < 0)
		return 0;
	if (!text_starts_with(line, "#!"))
		return walk_binary(walk, path);

	*strchrnul(line, '\n') = '\0';

	char *rest;
	const char *word = strtok_r(line + 2, " \t", &rest);
	int result = word ? walk_program(walk, word, depth + 1) : 0;

	if (result || !word || strcmp(text_file_name(word), "env") != 0)
		return result;
	while ((word = strtok_r(NULL, " \t", &rest))) {
		if (word[0] != '-' && !strchr(word, '='))
			return walk_program(walk, word, depth + 1);
	}
	return 0;
}

int dependencies_walk(const char *program,
		      int (*visit)(void *context, int fd, const char *path, struct error *err),
		      void *context, struct error *err)
{
	struct walk walk = { .visit = visit, .context = context, .err = err };
	int result = loader_paths_init(&walk.system, ROOT_OF_MACHINE)
			     ? error_no_memory(err)
			     : walk_program(&walk, program, 0);

	loader_paths_fini(&walk.system);
	interner_fini(&walk.visited);
	return result;
}
