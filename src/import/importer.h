// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_IMPORT_IMPORTER_H
#define MEMPROBE_IMPORT_IMPORTER_H

/* What the imports share: the task table, and the folding of memory events into calls. */

#include "capture/tasks.h"
#include "import/import.h"
#include "import/memory_event.h"
#include "import/releases.h"

struct hit {
	const struct memory_event *event;
	uint32_t event_number; /* tells aliases apart */
	uint64_t values[MEMORY_FIELDS];
};

struct importer {
	const struct import_source *source;
	struct definitions *definitions;
	struct emitter emitter;
	struct tasks tasks;
	/*
	 * For the source to fill before each hit; it may be empty. A request's starts at the
	 * function. A result's starts at the caller, and replaces the request's.
	 */
	struct unwound stack;
	uint64_t hits;

	struct sink sink;
	struct releases releases;
	uint32_t better_stack;
	struct hash_table calls; /* tid → struct open_call */
	struct hash_table function_locations; /* by the function's name and the probed location */
	uint64_t unpaired_hits;
	bool started;
};

/* Free it after a failure too. */
int importer_new(const struct import_source *source, struct catalog *catalog, struct sink *sink,
		 struct importer **created, struct error *err);
void importer_free(struct importer *importer);
DEFINE_CLEANUP(struct importer *, importer_free)

/* The first time starts the run. */
void importer_advance(struct importer *importer, uint64_t time_ns);

/* Makes sure that the thread is known, if need be as one of a process that was already running. */
int importer_add_thread(struct importer *importer, uint32_t pid, uint32_t tid, const char *name,
			struct error *err);

/* Fails if there are more tasks than memprobe takes. */
int importer_check_limits(const struct importer *importer, struct error *err);

/* The thread must be known. */
int importer_hit(struct importer *importer, uint32_t tid, const struct hit *given,
		 struct error *err);

int importer_end_thread(struct importer *importer, uint32_t tid, struct error *err);
int importer_lose(struct importer *importer, uint64_t count, struct error *err);

/* Whether some thread is within a call. */
bool importer_awaits_result(const struct importer *importer);

/* Ends the run. */
int importer_finish(struct importer *importer, struct error *err);

#endif
