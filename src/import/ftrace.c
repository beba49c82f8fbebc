// SPDX-License-Identifier: GPL-2.0-only
#include "import/import.h"

#include <fcntl.h>

#include "event/qt_names.h"
#include "import/ftrace_line.h"
#include "import/importer.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define COUNTS_LABEL "entries-in-buffer/entries-written:"

enum {
	MAX_LINE_LENGTH = 8192,
	MAX_EVENT_NAMES = 4096,
};

struct ftrace_import {
	struct importer *importer;
	struct interner event_names;
	VECTOR(struct memory_event) events; /* in the order of their names */
	uint32_t assumed_pid; /* of the threads whose lines show none */
	uint64_t announced_entries;
	uint64_t entries;
	uint64_t losses; /* that came before the first time */
	uint64_t bad_lines;
};

bool ftrace_recognise(const void *head, size_t size)
{
	static const char *const signs[] = { "# tracer: ", ": " QT_EVENT_PREFIX };

	for (size_t i = 0; i < ARRAY_SIZE(signs) && !memchr(head, '\0', size); i++)
		if (memmem(head, size, signs[i], strlen(signs[i])))
			return true;
	return false;
}

static int lose(struct ftrace_import *import, uint64_t count, struct error *err)
{
	if (import->importer->started)
		return importer_lose(import->importer, count, err);
	import->losses += count;
	return 0;
}

/* "entries-in-buffer/entries-written: 10/25" means that 15 were overwritten. */
static int take_counts(struct ftrace_import *import, const char *counts, struct error *err)
{
	char *rest;
	uint64_t kept = strtoull(counts, &rest, 10);
	uint64_t written = *rest == '/' ? strtoull(rest + 1, NULL, 10) : 0;

	import->announced_entries += kept;
	return written > kept ? lose(import, written - kept, err) : 0;
}

/* "CPU:1 [LOST 5 EVENTS]" or, from trace-cmd, "CPU:1 [5 EVENTS DROPPED]"; the count is optional. */
static int take_remark(struct ftrace_import *import, const char *text, struct error *err)
{
	const char *counts = text[0] == '#' ? strstr(text, COUNTS_LABEL) : NULL;
	const char *loss = text_starts_with(text, "CPU:") ? strchr(text, '[') : NULL;

	if (counts)
		return take_counts(import, counts + strlen(COUNTS_LABEL), err);
	if (loss && strstr(loss, "EVENTS"))
		return lose(import, strtoull(loss + strcspn(loss, "0123456789"), NULL, 10) ?: 1,
			    err);
	import->bad_lines += text[0] != '#' && strstr(text, QT_EVENT_PREFIX);
	return 0;
}

static int add_thread(struct ftrace_import *import, const struct ftrace_line *line,
		      struct error *err)
{
	struct importer *importer = import->importer;

	if (tasks_thread(&importer->tasks, line->tid))
		return 0;
	if (!line->pid && !tasks_process(&importer->tasks, import->assumed_pid))
		import->assumed_pid = line->tid;

	struct name_record name = { line->pid ?: import->assumed_pid, line->tid, line->task_name,
				    false };
	int result = 0;

	if (!line->pid && name.pid != name.tid)
		result = emit_warning(
			&importer->emitter, false, err,
			"the trace does not tell which process each thread belongs to, so they count as one: set options/record-tgid before tracing");
	result = result ?: importer_add_thread(importer, name.pid, name.tid, name.name, err);
	return result ?: tasks_name(&importer->tasks, &name, err);
}

/* Describes the event by the first line that shows it. Returns 0 or -ENOMEM. */
static int find_event(struct ftrace_import *import, const char *name, unsigned int fields,
		      struct hit *hit)
{
	if (interner_add(&import->event_names, name, strlen(name), &hit->event_number) ||
	    (hit->event_number == import->events.count &&
	     vector_push(&import->events,
			 memory_event_of(import->importer->definitions, name, fields))))
		return -ENOMEM;
	hit->event = &import->events.items[hit->event_number];
	return 0;
}

static int take_memory_event(struct ftrace_import *import, const struct ftrace_line *line,
			     struct error *err)
{
	struct hit hit = { 0 };
	unsigned int present = 0;
	bool damaged = !line->tid;

	for (int field = 0; field < MEMORY_FIELDS; field++) {
		int found = ftrace_line_field(line, memory_field_names[field], &hit.values[field]);

		present |= (found > 0) << field;
		damaged |= found < 0;
	}
	damaged |= !present || import->events.count == MAX_EVENT_NAMES;
	if (!damaged && find_event(import, line->event, present, &hit))
		return error_no_memory(err);
	if (damaged || present != hit.event->fields) {
		import->bad_lines++;
		return 0;
	}
	if (hit.event->role == MEMORY_NONE)
		return 0;
	import->importer->stack.depth = 0;
	return add_thread(import, line, err)
		       ?: importer_hit(import->importer, line->tid, &hit, err);
}

static int take_exec(struct ftrace_import *import, const struct ftrace_line *line,
		     struct error *err)
{
	struct tasks *tasks = &import->importer->tasks;
	struct name_record name = { line->tid, line->tid, line->task_name, true };

	if (tasks_process(tasks, line->tid))
		return tasks_name(tasks, &name, err);
	if (!line->pid || !line->tid)
		return 0;
	return tasks_add_process(tasks, name.pid, name.name, PROCESS_LAUNCHED, err)
		       ?: importer_add_thread(import->importer, name.pid, name.tid, name.name, err);
}

static int take_line(struct ftrace_import *import, char *text, struct error *err)
{
	struct ftrace_line line;

	if (text_starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	text[strcspn(text, "\r\n")] = '\0';
	if (!ftrace_line_parse(text, &line))
		return take_remark(import, text, err);
	import->entries++;
	importer_advance(import->importer, line.time_ns);
	if (text_starts_with(line.event, QT_EVENT_PREFIX))
		return take_memory_event(import, &line, err);
	if (strcmp(line.event, "sched_process_exec") == 0)
		return take_exec(import, &line, err);
	if (strcmp(line.event, "sched_process_exit") == 0)
		return importer_end_thread(import->importer, line.tid, err);
	return 0;
}

static int conclude(struct ftrace_import *import, bool ends_within_line, struct error *err)
{
	struct importer *importer = import->importer;
	int result = 0;

	if (!importer->hits) {
		error_explain(err, ENODATA, "'%s' is a trace without memory events",
			      importer->source->name);
		return error_remedy(err, "after 'sudo memprobe install', enable events/" QT_GROUP
					 " in tracefs while the program runs");
	}
	/* An editor may drop the last line's end, so that alone proves nothing. */
	importer->emitter.catalog->run.cut_short =
		import->entries < import->announced_entries ||
		(ends_within_line && importer_awaits_result(importer));
	if (import->losses)
		result = importer_lose(importer, import->losses, err);
	if (!result && import->bad_lines)
		result = emit_warning(&importer->emitter, true, err,
				      "some lines of memory events (%s) cannot be understood",
				      units_count(import->bad_lines).text);
	return result ?: importer_finish(importer, err);
}

static int take_lines(struct ftrace_import *import, FILE *file, struct error *err)
{
	const char *name = import->importer->source->name;
	char text[MAX_LINE_LENGTH + 2];
	bool is_whole = true;
	int result = 0;

	while (!result && fgets(text, sizeof(text), file)) {
		is_whole = strchr(text, '\n');
		if (!is_whole && !feof(file))
			return error_explain(
				err, E2BIG,
				"'%s' is not ftrace's text: it has a NUL, or a line of more than %d bytes",
				name, MAX_LINE_LENGTH);
		result = take_line(import, text, err);
	}
	if (ferror(file))
		return error_set(err, errno, "cannot read '%s'", name);
	return result ?: conclude(import, !is_whole, err);
}

int import_ftrace(const struct import_source *source, struct catalog *catalog, struct sink *sink,
		  struct error *err)
{
	int fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
	CLEANUP(fclose) FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct ftrace_import import = { 0 };

	if (!file) {
		error_set(err, errno, "cannot read '%s'", source->name);
		cleanup_close(&fd);
		return -err->code;
	}

	int result = importer_new(source, catalog, sink, &import.importer, err)
			     ?: take_lines(&import, file, err);

	interner_fini(&import.event_names);
	vector_fini(&import.events);
	importer_free(import.importer);
	return result;
}
