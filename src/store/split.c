// SPDX-License-Identifier: GPL-2.0-only
#include "store/split.h"

#include "store/excerpt.h"
#include "util/macros.h"

struct split {
	struct sink sink;
	const struct catalog *catalog;
	uint64_t interval_ns;
	struct split_files *files;
	struct checkpoint *checkpoint;
	struct excerpt *part;
	unsigned int part_count;
	uint64_t part_start_ns;
	struct error failure; /* of a change of parts, after which none is open */
};

static int open_part(struct split *split, uint64_t start_ns, struct error *err)
{
	const char *name;
	int fd = split->files->open(split->files, ++split->part_count, &name, err);

	if (fd < 0)
		return fd;

	CLEANUP(excerpt_free) struct excerpt *part = excerpt_new(fd, name, split->catalog);
	int result =
		part ? excerpt_start(part, split->checkpoint, start_ns, err) : error_no_memory(err);

	if (!result)
		split->part = TAKE(part);
	split->part_start_ns = start_ns;
	return result;
}

/* Intervals without event or tick, as when the recorder was stopped, join the part before. */
static int change_parts(struct split *split, uint64_t time_ns, struct error *err)
{
	uint64_t boundary_ns = time_ns - (time_ns - split->part_start_ns) % split->interval_ns;
	int result = excerpt_finish(split->part, boundary_ns, err);

	excerpt_free(TAKE(split->part));
	return result ?: open_part(split, boundary_ns, err);
}

/*
 * Makes `part` the one that holds this time, for an event of `pid` or of none. While no process
 * runs the old part goes on, or a run could end in an empty one and hide what was never released.
 */
static int reach(struct split *split, uint64_t time_ns, uint32_t pid, struct error *err)
{
	if (!split->part_count)
		open_part(split, split->catalog->run.start_ns, &split->failure);
	if (split->part && time_ns > split->part_start_ns &&
	    time_ns - split->part_start_ns >= split->interval_ns &&
	    (pid || checkpoint_has_processes(split->checkpoint)))
		change_parts(split, time_ns, &split->failure);
	if (split->part)
		return 0;
	*err = split->failure;
	return -err->code;
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct split *split = container_of(sink, struct split, sink);
	struct sink *checkpoint = checkpoint_sink(split->checkpoint);
	int result = reach(split, event->time_ns, event->pid, err);

	if (result)
		return result;

	struct sink *part = excerpt_sink(split->part);

	return part->take(part, event, err) ?: checkpoint->take(checkpoint, event, err);
}

static int tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	struct split *split = container_of(sink, struct split, sink);

	return reach(split, time_ns, 0, err) ?: sink_tick(excerpt_sink(split->part), time_ns, err);
}

struct split *split_new(const struct catalog *catalog, uint64_t interval_ns,
			struct split_files *files)
{
	CLEANUP(split_free) struct split *split = calloc(1, sizeof(*split));

	if (!split)
		return NULL;
	split->sink = (struct sink){ take, tick };
	split->catalog = catalog;
	split->interval_ns = interval_ns;
	split->files = files;
	split->checkpoint = checkpoint_new(catalog);
	return split->checkpoint ? TAKE(split) : NULL;
}

void split_free(struct split *split)
{
	if (!split)
		return;
	excerpt_free(split->part);
	checkpoint_free(split->checkpoint);
	free(split);
}

struct sink *split_sink(struct split *split)
{
	return &split->sink;
}

int split_finish(struct split *split, struct error *err)
{
	return reach(split, 0, 0, err)
		       ?: excerpt_finish(split->part, split->catalog->run.end_ns, err);
}
