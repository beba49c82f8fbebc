// SPDX-License-Identifier: GPL-2.0-only
/* Follows the tasks of a perf.data, and finds the files that they mapped. */
#include "import/import.h"

#include <fcntl.h>

#include "elf/mapped_elf.h"
#include "elf/root.h"
#include "import/perf_events.h"
#include "stack/call_chain.h"
#include "store/perf_reader.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

/* What perf calls the child that is about to become the recorded command. */
#define WORKLOAD_NAME "perf-exec"

enum {
	MAX_FILES = 1 << 16,
	MAX_MAPPINGS_OF_PROCESS = 1 << 16,
	/* The processes times the mappings of any one, since each fork copies those. */
	MAX_MAPPING_PRODUCT = 1 << 21,
	MAX_NAMED_FILES = 5,
};

struct perf_import {
	struct perf_reading reading;
	struct importer *importer;
	struct perf_events events;
	int root;
	uint32_t workload_pid; /* of a process that perf launched, until it ends */
	uint64_t lost_in_rings;
	uint64_t lost_by_events; /* the same losses, as each event counted them */
	size_t unusable_files;
};

/* The kernel keeps 20 bytes at most, and old versions of perf pad a shorter id with zeroes. */
static bool has_build_id(int fd, const struct perf_build_id *wanted)
{
	CLEANUP(mapped_elf_free) struct mapped_elf *file = mapped_elf_from_fd(fd);
	struct cursor id = file ? mapped_elf_build_id(file->elf) : cursor_over(NULL, 0);

	return id.left && memcmp(id.at, wanted->bytes, MIN(id.left, wanted->size)) == 0;
}

static int warn_of_file(struct perf_import *import, const char *path, const char *fault,
			struct error *err)
{
	struct emitter *emitter = &import->importer->emitter;
	size_t strings = interner_count(&emitter->catalog->strings);

	if (import->unusable_files == MAX_NAMED_FILES)
		return emit_warning(emitter, false, err, "more files are missing or have changed");

	int result = emit_warning(
		emitter, false, err,
		"%s %s, so its functions have no names and stacks may end there: point --sysroot at the traced machine's files",
		path, fault);

	import->unusable_files += interner_count(&emitter->catalog->strings) > strings;
	return result;
}

static int check_mappings(const struct perf_import *import, uint32_t pid, struct error *err)
{
	const struct tasks *tasks = &import->importer->tasks;
	const struct process *process = tasks_process(tasks, pid);
	uint64_t mappings = process ? address_space_mapping_count(process->space) : 0;

	if (mappings <= MAX_MAPPINGS_OF_PROCESS &&
	    mappings * tasks->processes.count <= MAX_MAPPING_PRODUCT &&
	    interner_count(&tasks->emitter->catalog->modules) <= MAX_FILES)
		return importer_check_limits(import->importer, err);
	error_explain(err, E2BIG, "'%s' is past memprobe's limits in its mappings",
		      import->reading.name);
	return error_remedy(err, "record fewer processes");
}

static bool is_file(const char *path)
{
	return path[0] == '/' && path[1] != '/' && !text_starts_with(path, "/memfd:");
}

static int take_mapping(struct perf_import *import, const struct kernel_record *record,
			struct mapping_record *mapping, struct error *err)
{
	struct tasks *tasks = &import->importer->tasks;

	if (!mapping->executable || !tasks_process(tasks, mapping->pid))
		return 0;
	/* This kernel's is not the one that was mapped. */
	if (strcmp(mapping->path, "[vdso]") == 0)
		mapping->path = "//anon";
	if (!is_file(mapping->path))
		return tasks_map(tasks, mapping, -1, err);

	struct perf_build_id id =
		perf_metadata_build_id_of(&import->reading.metadata, record, mapping->path);
	CLEANUP(close) int fd = root_open_regular(import->root, mapping->path);
	const char *fault = fd < 0				? "cannot be read"
			    : id.size && !has_build_id(fd, &id) ? "is not the file that was traced"
								: NULL;

	return (fault ? warn_of_file(import, mapping->path, fault, err) : 0)
		       ?: tasks_map(tasks, mapping, fault ? -1 : fd, err);
}

static int take_name(struct perf_import *import, const struct name_record *name, struct error *err)
{
	struct tasks *tasks = &import->importer->tasks;
	bool is_new = !tasks_process(tasks, name->pid);

	if (!name->pid || !name->tid)
		return 0;
	if (is_new && !tasks->processes.count &&
	    (name->is_exec || strcmp(name->name, WORKLOAD_NAME) == 0))
		import->workload_pid = name->pid;
	if (is_new && name->is_exec)
		return tasks_add_process(tasks, name->pid, name->name, PROCESS_LAUNCHED, err)
			       ?: tasks_add_thread(tasks, name->pid, name->pid, err);
	return importer_add_thread(import->importer, name->pid, name->tid, name->name, err)
		       ?: tasks_name(tasks, name, err);
}

/* For tasks that were running already, perf makes up forks, and their names and mappings too. */
static int take_fork(struct perf_import *import, const struct kernel_record *record,
		     const struct task_record *fork, struct error *err)
{
	if ((record->misc & PERF_RECORD_MISC_FORK_EXEC) || !fork->pid || !fork->tid)
		return 0;

	struct tasks *tasks = &import->importer->tasks;
	int result = tasks_fork(tasks, fork, err);

	if (!result && fork->pid != fork->parent_pid && tasks_process(tasks, fork->pid) &&
	    silences_see_fork(&import->events.silences, fork->pid))
		return error_no_memory(err);
	return result ?: check_mappings(import, fork->pid, err);
}

static int take_exit(struct perf_import *import, const struct task_record *exit, struct error *err)
{
	const struct tasks *tasks = &import->importer->tasks;
	int result = importer_end_thread(import->importer, exit->tid, err);

	silences_see_exit(&import->events.silences, exit->pid, !tasks_process(tasks, exit->pid));
	if (!tasks_process(tasks, import->workload_pid))
		import->workload_pid = 0;
	return result;
}

/* Returns 1 for a record that is too short. */
static int take_other(struct perf_import *import, const struct kernel_record *record,
		      struct error *err)
{
	struct cursor body = record->body;
	struct mapping_record mapping;
	struct name_record name;
	struct task_record task;
	uint64_t count;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!mapping_record_parse(record, &mapping) || strlen(mapping.path) >= PATH_MAX)
			return 1;
		return take_mapping(import, record, &mapping, err)
			       ?: check_mappings(import, mapping.pid, err);
	case PERF_RECORD_COMM:
		if (!name_record_parse(record, &name) || strlen(name.name) > NAME_MAX)
			return 1;
		return take_name(import, &name, err)
			       ?: importer_check_limits(import->importer, err);
	case PERF_RECORD_FORK:
		return task_record_parse(body, &task) ? take_fork(import, record, &task, err) : 1;
	case PERF_RECORD_EXIT:
		return task_record_parse(body, &task) ? take_exit(import, &task, err) : 1;
	case PERF_RECORD_LOST:
		if (!loss_record_parse(body, &count))
			return 1;
		import->lost_in_rings += count;
		return importer_lose(import->importer, count, err);
	case PERF_RECORD_LOST_SAMPLES:
		if (!cursor_u64(&body, &count))
			return 1;
		import->lost_by_events += count;
		return 0;
	case PERF_RECORD_THROTTLE:
		return emit_warning(&import->importer->emitter, true, err,
				    "the kernel throttled perf's events, so calls may be missing");
	default:
		return 0;
	}
}

static int set_command(struct perf_import *import)
{
	struct catalog *catalog = import->importer->emitter.catalog;

	vector_for_each(word, &import->reading.metadata.command) {
		uint32_t *index = vector_add(&catalog->run.command);

		if (!index || catalog_add_string(catalog, *word, index))
			return -ENOMEM;
	}
	return 0;
}

static int take_record(void *context, const struct kernel_record *record, uint64_t time_ns,
		       struct error *err)
{
	struct perf_import *import = context;

	if (!import->importer->started && set_command(import))
		return error_no_memory(err);
	importer_advance(import->importer, time_ns);
	if (record->type == PERF_RECORD_SAMPLE)
		return perf_events_take(&import->events, &import->reading.metadata, record,
					import->importer, err);

	int result = take_other(import, record, err);

	return result <= 0
		       ? result
		       : emit_warning(&import->importer->emitter, true, err,
				      "some records of processes or their mappings are damaged");
}

static int conclude(struct perf_import *import, struct error *err)
{
	const struct perf_reading *reading = &import->reading;
	struct importer *importer = import->importer;

	/* A pipe has no mark at its end, but perf does not end before the command that it ran. */
	importer->emitter.catalog->run.cut_short =
		reading->cut_short ||
		(reading->is_pipe && (import->workload_pid || !importer->started));

	int result = perf_events_judge(&import->events, &reading->metadata, importer, err);

	if (!result && import->lost_by_events > import->lost_in_rings)
		result = importer_lose(importer, import->lost_by_events - import->lost_in_rings,
				       err);
	if (!result && reading->late_records)
		result = emit_warning(
			&importer->emitter, false, err,
			"some records (%s) come too late in the file to be put in order, so a block may have met the wrong release",
			units_count(reading->late_records).text);
	return result ?: importer_finish(importer, err);
}

int import_perf_data(const struct import_source *source, struct catalog *catalog, struct sink *sink,
		     struct error *err)
{
	CLEANUP(importer_free) struct importer *importer = NULL;
	CLEANUP(close)
	int root = source->sysroot ? open(source->sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC)
				   : ROOT_OF_MACHINE;

	if (source->sysroot && root < 0)
		return error_set(err, errno, "cannot use '%s' as --sysroot", source->sysroot);

	int result = importer_new(source, catalog, sink, &importer, err);
	struct perf_import import = {
		.reading = { .fd = source->fd,
			     .name = source->name,
			     .handle = take_record,
			     .context = &import,
			     .metadata = PERF_METADATA_EMPTY },
		.importer = importer,
		.events = PERF_EVENTS_EMPTY,
		.root = root,
	};

	result = result ?: perf_read(&import.reading, err) ?: conclude(&import, err);
	perf_events_fini(&import.events);
	perf_metadata_fini(&import.reading.metadata);
	return result;
}
