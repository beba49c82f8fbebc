// SPDX-License-Identifier: GPL-2.0-only
/*
 * Trace-event JSON, for Perfetto and chrome://tracing. Times are CLOCK_MONOTONIC microseconds.
 * Counters and thread slices are written as they pass; what needs names waits for the end.
 */
#include "output/export.h"
#include "output/json_values.h"
#include "util/clock.h"
#include "util/macros.h"
#include "util/units.h"

#define SHORTEST_WINDOW_NS (100 * NS_PER_US)

enum {
	WINDOWS_PER_RUN = 5000, /* a window grows to this part of the time gone by */
	MAX_LARGE_BLOCKS = 20000,
	MAX_SHOWN_FRAMES = 24,
};

struct point {
	uint64_t time_ns;
	uint64_t bytes;
};

/* A process's live bytes, thinned out to the highest and the last point of each window. */
struct counter {
	uint32_t pid; /* 0 when no point is waiting */
	uint64_t window_end_ns;
	struct point highest;
	struct point last;
};

struct stint {
	uint32_t pid;
	uint64_t since_ns;
	enum thread_state state;
};

struct chrome {
	struct observer observer;
	struct sink sink;
	FILE *out;
	const struct findings *findings;
	VECTOR(struct counter) counters; /* by the replay's index of the process */
	struct hash_table stints; /* by tid */
	VECTOR(struct change) large_blocks;
	uint64_t large_bytes;
	bool started;
	bool failed; /* memory ran out */
};

static double microseconds(uint64_t ns)
{
	return (double)ns / NS_PER_US;
}

/* Takes over `name` and `details`, an object of further members. */
static void write_event(struct chrome *chrome, const char *phase, json_t *name, uint32_t pid,
			uint32_t tid, uint64_t time_ns, json_t *details)
{
	json_t *event =
		json_pack("{so ss sI sI sf}", "name", name, "ph", phase, "pid", (json_int_t)pid,
			  "tid", (json_int_t)tid, "ts", microseconds(time_ns));

	chrome->failed |= json_object_update(event, details) != 0;
	json_decref(details);
	fputs(chrome->started ? ",\n" : "{\"traceEvents\":[\n", chrome->out);
	chrome->started = true;
	chrome->failed |= json_write_embeddable(chrome->out, event) != 0;
}

static void write_point(struct chrome *chrome, const char *name, uint32_t pid, struct point point)
{
	write_event(chrome, "C", json_string(name), pid, pid, point.time_ns,
		    json_pack("{s{sI}}", "args", "bytes", json_of_number(point.bytes)));
}

static void flush_counter(struct chrome *chrome, struct counter *counter)
{
	const char *name = findings_are_estimates(chrome->findings) ? GROWTH_LABEL : "heap";

	if (!counter->pid)
		return;
	write_point(chrome, name, counter->pid, counter->highest);
	if (counter->last.bytes != counter->highest.bytes)
		write_point(chrome, name, counter->pid, counter->last);
	counter->pid = 0;
}

static int move_counter(struct chrome *chrome, const struct change *change)
{
	const struct replay *replay = chrome->findings->replay;
	struct replay_process process = replay_process(replay, change->process);
	struct point point = { change->time_ns, process.live_bytes };

	if (change->process >= chrome->counters.count &&
	    vector_resize(&chrome->counters, change->process + 1))
		return -ENOMEM;

	struct counter *counter = &chrome->counters.items[change->process];

	if (point.time_ns >= counter->window_end_ns) {
		flush_counter(chrome, counter);
		counter->window_end_ns =
			point.time_ns +
			MAX(SHORTEST_WINDOW_NS, replay_elapsed_ns(replay) / WINDOWS_PER_RUN);
	}
	if (!counter->pid || point.bytes > counter->highest.bytes)
		counter->highest = point;
	counter->pid = process.pid;
	counter->last = point;
	return 0;
}

/* When there are too many, "large" comes to mean twice as much. */
static int note_large_block(struct chrome *chrome, const struct change *change)
{
	if (vector_push(&chrome->large_blocks, *change))
		return -ENOMEM;
	while (chrome->large_blocks.count > MAX_LARGE_BLOCKS) {
		size_t kept = 0;

		chrome->large_bytes =
			MIN(chrome->large_bytes, INT64_MAX) * 2 + !chrome->large_bytes;
		vector_for_each(block, &chrome->large_blocks)
			if (block->size >= chrome->large_bytes && kept < MAX_LARGE_BLOCKS)
				chrome->large_blocks.items[kept++] = *block;
		chrome->large_blocks.count = kept;
	}
	return 0;
}

/* A counter ends at what its process left unfreed. */
static int notice(struct observer *observer, const struct change *change, struct error *err)
{
	struct chrome *chrome = container_of(observer, struct chrome, observer);
	bool large = change->kind == CHANGE_ALLOCATED && change->size >= chrome->large_bytes;

	if ((change->kind != CHANGE_UNFREED && move_counter(chrome, change)) ||
	    (large && note_large_block(chrome, change)) || chrome->failed)
		return error_no_memory(err);
	return 0;
}

static void write_stint(struct chrome *chrome, const struct stint *stint, uint64_t end_ns)
{
	static const char *const names[] = { [THREAD_RUNNING] = "running",
					     [THREAD_PREEMPTED] = "preempted",
					     [THREAD_WAITING] = "waiting" };

	write_event(chrome, "X", json_string(names[stint->state]), stint->pid,
		    hash_table_key(stint), stint->since_ns,
		    json_pack("{ss sf}", "cat", "sched", "dur",
			      microseconds(end_ns - MIN(stint->since_ns, end_ns))));
}

static void end_stint(struct chrome *chrome, uint32_t tid, uint64_t end_ns)
{
	struct stint *stint = hash_table_find(&chrome->stints, tid);

	if (stint) {
		write_stint(chrome, stint, end_ns);
		hash_table_remove_found(&chrome->stints, stint);
	}
}

static void switch_thread(struct chrome *chrome, const struct event *event)
{
	end_stint(chrome, event->tid, event->time_ns);

	struct stint *stint = hash_table_insert(&chrome->stints, event->tid, NULL);

	chrome->failed |= !stint;
	if (stint)
		*stint = (struct stint){ event->pid, event->time_ns, event->thread_state };
}

static bool passes_filter(const struct chrome *chrome, const struct event *event)
{
	const struct replay_filter *filter = replay_filter(chrome->findings->replay);
	uint64_t start_ns = chrome->findings->catalog->run.start_ns;
	uint64_t elapsed_ns = MAX(event->time_ns, start_ns) - start_ns;

	return (!filter->pid || filter->pid == event->pid) && elapsed_ns >= filter->from_ns &&
	       (!filter->to_ns || elapsed_ns <= filter->to_ns);
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct chrome *chrome = container_of(sink, struct chrome, sink);

	if (!passes_filter(chrome, event))
		return 0;
	switch (event->kind) {
	case EVENT_SWITCH:
		switch_thread(chrome, event);
		break;
	case EVENT_THREAD_EXIT:
		end_stint(chrome, event->tid, event->time_ns);
		break;
	case EVENT_PROCESS_EXIT:
		end_stint(chrome, event->tid, event->time_ns);
		write_event(chrome, "i", json_string("exit"), event->pid, event->pid,
			    event->time_ns, json_pack("{ss}", "s", "p"));
		break;
	case EVENT_RESIDENT:
		write_point(chrome, "resident", event->pid,
			    (struct point){ event->time_ns, event->amount });
		break;
	default:
		break;
	}
	return chrome->failed ? error_no_memory(err) : 0;
}

static json_t *stack_of(struct chrome *chrome, uint32_t stack)
{
	const struct naming *naming = chrome->findings->naming;
	CLEANUP(vector_fini) struct path path = { 0 };
	json_t *frames = json_array();

	chrome->failed |= naming_path(naming, stack, &path) != 0;
	for (size_t i = 0; i < MIN(path.labels.count, MAX_SHOWN_FRAMES); i++) {
		const struct label *label = naming_label(naming, path.labels.items[i]);

		chrome->failed |=
			json_array_append_new(frames, json_sprintf("%s%s%s", label->name,
								   *label->source ? " " : "",
								   label->source)) != 0;
	}
	return frames;
}

static void write_large_block(struct chrome *chrome, const struct change *block)
{
	const struct replay *replay = chrome->findings->replay;

	write_event(chrome, "i", json_sprintf("allocate %s", units_bytes(block->size).text),
		    replay_process(replay, block->process).pid,
		    replay_thread(replay, block->thread).tid, block->time_ns,
		    json_pack("{ss ss s{sI so}}", "cat", "allocation", "s", "t", "args", "size",
			      json_of_number(block->size), "stack",
			      stack_of(chrome, block->stack)));
}

static void write_name(struct chrome *chrome, const char *what, uint32_t pid, uint32_t tid,
		       uint32_t name)
{
	if (name != STRING_NONE)
		write_event(chrome, "M", json_string(what), pid, tid, 0,
			    json_pack("{s{so}}", "args", "name",
				      json_of_printable(
					      catalog_string(chrome->findings->catalog, name))));
}

static void write_names(struct chrome *chrome)
{
	const struct replay *replay = chrome->findings->replay;

	for (size_t i = 0; i < replay_process_count(replay); i++) {
		struct replay_process process = replay_process(replay, i);

		if (process.counted)
			write_name(chrome, "process_name", process.pid, process.pid, process.name);
	}
	for (size_t i = 0; i < replay_thread_count(replay); i++) {
		struct replay_thread thread = replay_thread(replay, i);
		struct replay_process process = replay_process(replay, thread.process);

		if (process.counted)
			write_name(chrome, "thread_name", process.pid, thread.tid,
				   thread.name ?: process.name);
	}
}

static void write_notice(struct chrome *chrome, const char *text)
{
	write_event(chrome, "i", json_of_printable(text), 0, 0,
		    chrome->findings->catalog->run.start_ns, json_pack("{ss}", "s", "g"));
}

static void write_ending(struct chrome *chrome)
{
	fputs(chrome->started ? "" : "{\"traceEvents\":[", chrome->out);
	fputs("\n],\"displayTimeUnit\":\"ns\",\"otherData\":", chrome->out);
	chrome->failed |= json_write_embeddable(chrome->out, json_of_gist(chrome->findings)) != 0;
	fputs("}\n", chrome->out);
}

static int finish(struct export_job *job, struct error *err)
{
	struct chrome *chrome = job->state;
	const struct findings *findings = job->findings;
	uint64_t end_ns = findings->catalog->run.start_ns + replay_elapsed_ns(findings->replay);
	const char *caveat = findings_caveat(findings);

	vector_for_each(counter, &chrome->counters)
		flush_counter(chrome, counter);
	hash_table_for_each(const struct stint, stint, &chrome->stints)
		write_stint(chrome, stint, end_ns);
	vector_for_each(block, &chrome->large_blocks)
		write_large_block(chrome, block);
	write_names(chrome);
	if (caveat)
		write_notice(chrome, caveat);
	vector_for_each(line, &findings->warnings.lines)
		write_notice(chrome, *line);
	write_ending(chrome);
	if (chrome->failed ||
	    (chrome->large_bytes != job->large_bytes &&
	     notes_add(
		     &job->remarks,
		     "there are too many large allocations to show: these are the ones from %s up",
		     units_bytes(chrome->large_bytes).text)))
		return error_no_memory(err);
	return 0;
}

static int begin(struct export_job *job, struct error *err)
{
	struct chrome *chrome = malloc(sizeof(*chrome));

	if (!chrome)
		return error_no_memory(err);
	*chrome = (struct chrome){ .observer.notice = notice,
				   .sink.take = take,
				   .out = job->out,
				   .findings = job->findings,
				   .stints = HASH_TABLE_OF(struct stint),
				   .large_bytes = job->large_bytes };
	job->state = chrome;
	job->sink = &chrome->sink;
	replay_observe(job->findings->replay, &chrome->observer);
	return 0;
}

static void release(void *state)
{
	struct chrome *chrome = state;

	vector_fini(&chrome->counters);
	vector_fini(&chrome->large_blocks);
	hash_table_fini(&chrome->stints);
	free(chrome);
}

const struct export_format export_chrome = {
	.name = "chrome",
	.suffix = ".json",
	.reader = "Perfetto or chrome://tracing",
	.begin = begin,
	.finish = finish,
	.release = release,
};
