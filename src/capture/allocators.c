// SPDX-License-Identifier: GPL-2.0-only
#include "capture/allocators.h"

#include <limits.h>
#include <sys/stat.h>

#include "capture/drainer_lock.h"
#include "capture/hits.h"
#include "probe/sightings.h"
#include "util/hash.h"
#include "util/text.h"

struct probed_set {
	struct probe_set *set;
	struct hits *hits;
};

struct allocators {
	const struct allocator_options *options;
	struct tasks *tasks;
	struct definitions *definitions;
	struct plan_options plan_options;
	struct plan *plan; /* of the files found since the last commit */
	size_t plan_warnings_given;
	VECTOR(struct probed_set) sets;
	const struct probe_set *installed; /* in `sets`, when we may not register our own */
	bool closed; /* takes no more files */
	bool explained; /* an allocator was found, or the user knows why none was */
	struct hash_table files; /* a set: probed files by identity, the others by version too */
	pthread_mutex_t lock; /* of `settled` */
	struct hash_table settled; /* inodes that no thread need wait for */
	VECTOR(uint64_t) unsettled;
};

DEFINE_CLEANUP(struct allocators *, allocators_free)

static int keep_set(struct allocators *allocators, struct probe_set *set, struct error *err)
{
	if (vector_push(&allocators->sets, (struct probed_set){ .set = set }) == 0)
		return 0;
	probe_set_close(set);
	return error_no_memory(err);
}

static int use_installed(struct allocators *allocators, struct error *err)
{
	const struct allocator_options *options = allocators->options;
	struct probe_set *set;

	if (options->definition_files.count || options->plan.returns != RETURNS_AUTO) {
		error_explain(
			err, EPERM,
			"--probes and --returns need probes of their own, which only root may register");
		return error_remedy(err, "run with sudo");
	}

	int result = probe_set_open_installed(&set, err) ?: keep_set(allocators, set, err);

	if (!result)
		allocators->installed = set;
	return result;
}

static int examine_library(struct allocators *allocators, const char *path, struct error *err)
{
	CLEANUP(close) int fd = file_open_regular(path);
	CLEANUP(free) char *real_path = realpath(path, NULL);

	if (fd < 0)
		return error_set(err, fd, "cannot open the library '%s'", path);

	int result = allocators_examine(allocators, fd, real_path ?: path, err);

	if (result)
		return result < 0 ? result : 0;
	error_explain(err, ENOENT, "'%s' holds no allocator that memprobe can probe", path);
	return error_remedy(
		err, "keep the library's usual file name, or describe its functions with --probes");
}

int allocators_new(const struct allocator_options *options, struct tasks *tasks,
		   struct allocators **created, struct error *err)
{
	CLEANUP(allocators_free) struct allocators *allocators = malloc(sizeof(*allocators));

	if (!allocators)
		return error_no_memory(err);
	*allocators = (struct allocators){
		.options = options,
		.tasks = tasks,
		.plan_options = options->plan,
		.files = HASH_TABLE_OF(bool),
		.settled = HASH_TABLE_OF(bool),
	};
	drainer_lock_init(&allocators->lock);

	int result = definitions_new(&allocators->definitions, err);

	vector_for_each(path, &options->definition_files)
		result = result ?: definitions_load(allocators->definitions, *path, err);
	if (!result &&
	    !(allocators->plan_options.sightings = sightings_new(allocators->definitions)))
		result = error_no_memory(err);
	if (!result && !probe_set_can_register())
		result = use_installed(allocators, err);
	vector_for_each(path, &options->libraries)
		result = result ?: examine_library(allocators, *path, err);
	allocators->closed = options->libraries.count;
	if (!result)
		*created = TAKE(allocators);
	return result;
}

void allocators_free(struct allocators *allocators)
{
	if (!allocators)
		return;
	vector_for_each(probed, &allocators->sets) {
		hits_free(probed->hits);
		probe_set_close(probed->set);
	}
	vector_fini(&allocators->sets);
	vector_fini(&allocators->unsettled);
	plan_free(allocators->plan);
	sightings_free(allocators->plan_options.sightings);
	definitions_free(allocators->definitions);
	hash_table_fini(&allocators->files);
	hash_table_fini(&allocators->settled);
	pthread_mutex_destroy(&allocators->lock);
	free(allocators);
}

static uint64_t file_key(const struct stat *status)
{
	return hash_mix(hash_mix(status->st_dev) ^ status->st_ino);
}

static bool is_installed(const struct allocators *allocators, const struct stat *status)
{
	vector_for_each(file, &allocators->installed->files)
		if (file->device == status->st_dev && file->inode == status->st_ino)
			return true;
	return false;
}

/* Returns 1 if the file will be probed. */
static int plan_file(struct allocators *allocators, int fd, const char *path, struct error *err)
{
	struct emitter *emitter = allocators->tasks->emitter;

	if (!allocators->plan) {
		allocators->plan = plan_new(allocators->definitions, &allocators->plan_options);
		allocators->plan_warnings_given = 0;
	}
	if (!allocators->plan)
		return error_no_memory(err);

	int found = plan_add_file(allocators->plan, fd, path, err), result = 0;
	const struct plan_warning *warning;

	while (found >= 0 && !result &&
	       (warning = plan_warning(allocators->plan, allocators->plan_warnings_given))) {
		allocators->plan_warnings_given++;
		allocators->explained |= warning->incomplete;
		result = emit_warning(emitter, warning->incomplete, err, "%s", warning->text);
	}
	if (found <= 0 || result)
		return result ?: found;
	allocators->explained = true;
	if (allocators->installed)
		return emit_warning(
			emitter, true, err,
			"the allocator in '%s' has no installed probes, so its calls are missing: record with sudo",
			path);
	return 1;
}

int allocators_examine(struct allocators *allocators, int fd, const char *path, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status))
		return error_set(err, errno, "cannot examine '%s'", path);

	/* A file may be rewritten or its inode reused, except that probes pin theirs. */
	uint64_t version_key =
		hash_mix(file_key(&status) ^ status.st_ctim.tv_sec) ^ status.st_ctim.tv_nsec;

	if (hash_table_find(&allocators->files, file_key(&status)))
		return 1;
	if (allocators->closed || hash_table_find(&allocators->files, version_key))
		return 0;

	int found = allocators->installed && is_installed(allocators, &status)
			    ? 1
			    : plan_file(allocators, fd, path, err);

	if (found < 0)
		return found;
	allocators->explained |= found;
	if (!hash_table_insert(&allocators->files, found ? file_key(&status) : version_key, NULL) ||
	    vector_push(&allocators->unsettled, status.st_ino))
		return error_no_memory(err);
	return found;
}

int allocators_visit(void *allocators, int fd, const char *path, struct error *err)
{
	int result = allocators_examine(allocators, fd, path, err);

	return result < 0 ? result : 0;
}

bool allocators_await(struct allocators *allocators, const struct mapping_record *mapping)
{
	const char *name = text_file_name(mapping->path);
	bool is_program = !strstr(name, ".so");

	if (!mapping->inode || allocators->options->libraries.count ||
	    !(is_program || definitions_expect_library(allocators->definitions, name)))
		return false;
	pthread_mutex_lock(&allocators->lock);

	bool settled = hash_table_find(&allocators->settled, mapping->inode);

	pthread_mutex_unlock(&allocators->lock);
	return !settled;
}

/* A file that got probes stays unsettled until the next commit, by when its taps are open. */
static int settle(struct allocators *allocators, struct error *err)
{
	bool failed = false;

	pthread_mutex_lock(&allocators->lock);
	vector_for_each(inode, &allocators->unsettled)
		failed |= !hash_table_insert(&allocators->settled, *inode, NULL);
	pthread_mutex_unlock(&allocators->lock);
	allocators->unsettled.count = 0;
	return failed ? error_no_memory(err) : 0;
}

int allocators_commit(struct allocators *allocators, struct taps *taps, struct error *err)
{
	CLEANUP(plan_free) struct plan *plan = TAKE(allocators->plan);
	struct probe_set *set;
	int result = 0;

	if (plan && plan_function_count(plan) && !allocators->installed)
		result = probe_set_register(plan, &set, err) ?: keep_set(allocators, set, err);
	if (result)
		return result;

	struct probed_set *latest =
		allocators->sets.count ? &allocators->sets.items[allocators->sets.count - 1] : NULL;

	if (!latest || latest->hits)
		return settle(allocators, err);
	return hits_new(latest->set, allocators->tasks, taps, &latest->hits, err) ?: 1;
}

void allocators_adjust(struct allocators *allocators)
{
	vector_for_each(probed, &allocators->sets)
		if (probed->hits)
			hits_adjust(probed->hits);
}

int allocators_finish(struct allocators *allocators, struct error *err)
{
	struct emitter *emitter = allocators->tasks->emitter;
	struct error missing;
	int result = 0;

	for (size_t i = 0;
	     !result && sightings_missing(allocators->plan_options.sightings, i, &missing); i++)
		result = emit_warning(emitter, missing.code != ENOENT, err, "%s", missing.message);
	if (result || allocators->explained)
		return result;
	return emit_warning(
		emitter, true, err,
		"no allocator that memprobe knows was found in the target: describe its own with --probes, or try --mode growth");
}
