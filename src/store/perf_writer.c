// SPDX-License-Identifier: GPL-2.0-only
/*
 * Qt Creator keeps a set of blocks for each pid, knows nothing of fork or exec, and makes guesses
 * about a release that matches no block. So the writer keeps the same sets: it leaves out the
 * release of a block that it never wrote, and releases what exec discards. Readers sort by time,
 * so no two records share one.
 */
#include "store/perf_writer.h"

#include <fcntl.h>
#include <string.h>

#include "arch/arch.h"
#include "store/perf_layout.h"
#include "util/file.h"
#include "util/macros.h"

enum {
	FLUSH_BYTES = 1 << 16
};

struct written_process {
	struct layout layout;
	struct hash_table blocks; /* address → stack */
	struct hash_table threads; /* a set of tids, the main one aside */
};

struct perf_writer {
	struct sink sink;
	int fd;
	FILE *spool; /* stands in for a descriptor whose start cannot be written again */
	const char *name;
	const struct catalog *catalog;
	struct perf_writer_options options;
	const char *machine; /* NULL until the head is written */
	struct buffer out;
	uint64_t head_size;
	uint64_t data_size;
	struct stamp latest;
	bool calls_missing;
	struct hash_table processes; /* pid → struct written_process */
	struct event resized; /* a realloc's release, held back while block.flags is set */
	uint64_t addresses[STACK_MAX_DEPTH];
};

static void process_forget_program(struct written_process *process)
{
	layout_fini(&process->layout);
	hash_table_fini(&process->blocks);
	hash_table_fini(&process->threads);
}

static struct stamp stamp_of(struct perf_writer *writer, const struct event *event)
{
	if (event->pid) {
		writer->latest.pid = event->pid;
		writer->latest.tid = event->tid;
	}
	writer->latest.time_ns = MAX(event->time_ns, writer->latest.time_ns + 1);
	return writer->latest;
}

static const char *machine_of(const struct catalog *catalog)
{
	for (size_t i = 0; i < interner_count(&catalog->modules); i++) {
		const struct module *module = catalog_module(catalog, i);
		const struct arch *arch = arch_for_elf(module->elf_machine, module->word_size);

		if (arch)
			return arch->name;
	}
	return arch_host()->name;
}

static int target_of(const struct perf_writer *writer)
{
	return writer->spool ? fileno(writer->spool) : writer->fd;
}

static int write_out(const struct perf_writer *writer, struct buffer *buffer, struct error *err)
{
	if (buffer->failed)
		return error_no_memory(err);

	int result = file_write_all(target_of(writer), buffer->bytes.items, buffer->bytes.count);

	buffer->bytes.count = 0;
	return result < 0 ? error_set(err, result, "cannot write %s", writer->name) : 0;
}

static int write_head(struct perf_writer *writer, struct error *err)
{
	CLEANUP(buffer_fini) struct buffer head = { 0 };

	if (writer->options.form == PERF_FORM_PIPE)
		perf_encode_pipe_head(&head, writer->machine);
	else
		perf_encode_file_head(&head, writer->data_size);
	writer->head_size = head.bytes.count;
	return write_out(writer, &head, err);
}

static int begin(struct perf_writer *writer, struct error *err)
{
	writer->machine = machine_of(writer->catalog);
	if (writer->options.form == PERF_FORM_FILE &&
	    (lseek(writer->fd, 0, SEEK_CUR) != 0 || (fcntl(writer->fd, F_GETFL) & O_APPEND))) {
		writer->spool = tmpfile();
		if (!writer->spool)
			return error_set(err, errno, "cannot create a temporary file");
	}
	return write_head(writer, err);
}

static int flush(struct perf_writer *writer, struct error *err)
{
	int result = writer->machine ? 0 : begin(writer, err);

	perf_encode_round(&writer->out);
	writer->data_size += writer->out.bytes.count;
	return result ?: write_out(writer, &writer->out, err);
}

/* Fills the writer's addresses, and returns how many there are. */
static size_t lay_out_stack(struct perf_writer *writer, struct written_process *process,
			    uint32_t index)
{
	struct stack stack = catalog_stack(writer->catalog, index);

	writer->out.failed |=
		layout_find(&process->layout, writer->catalog, stack, writer->addresses) < 0;
	return stack.depth;
}

static void write_sample(struct perf_writer *writer, const struct event *event, size_t depth,
			 struct written_sample sample)
{
	sample.addresses = writer->addresses;
	sample.depth = depth;
	perf_encode_sample(&writer->out, stamp_of(writer, event), &sample);
}

/* Recordings hold no stack for a release, so it gets the one that allocated the block. */
static void write_release(struct perf_writer *writer, struct written_process *process,
			  const struct event *event, enum written_event kind, const uint32_t *block)
{
	write_sample(writer, event, lay_out_stack(writer, process, *block),
		     (struct written_sample){ kind, .values = { hash_table_key(block) } });
}

static void release(struct perf_writer *writer, const struct event *event)
{
	struct written_process *process = hash_table_find(&writer->processes, event->pid);
	uint32_t *block = process ? hash_table_find(&process->blocks, event->block.address) : NULL;

	if (!block)
		return;
	write_release(writer, process, event, WRITTEN_FREE, block);
	hash_table_remove_found(&process->blocks, block);
}

/* Where other threads' events part the halves of a realloc, they become a free and a malloc. */
static void release_resized(struct perf_writer *writer)
{
	if (writer->resized.block.flags)
		release(writer, &writer->resized);
	writer->resized.block.flags = 0;
}

static bool completes_resize(const struct perf_writer *writer, const struct event *event)
{
	return event->kind == EVENT_ALLOCATION && (event->block.flags & BLOCK_RESIZED) &&
	       event->pid == writer->resized.pid && event->tid == writer->resized.tid;
}

static void allocate(struct perf_writer *writer, struct written_process *process,
		     const struct event *event)
{
	struct written_sample request = { WRITTEN_MALLOC, .values = { event->block.size } };
	struct written_sample answer = { WRITTEN_MALLOC_RETURN,
					 .values = { event->block.address } };
	uint64_t old_block = writer->resized.block.address;

	if (writer->resized.block.flags && hash_table_remove(&process->blocks, old_block)) {
		request = (struct written_sample){ WRITTEN_REALLOC,
						   .values = { old_block, event->block.size } };
		answer.event = WRITTEN_REALLOC_RETURN;
	}
	writer->resized.block.flags = 0;

	uint32_t *block = hash_table_insert(&process->blocks, event->block.address, NULL);
	size_t depth = lay_out_stack(writer, process, event->block.stack);

	if (block)
		*block = event->block.stack;
	writer->out.failed |= !block;
	write_sample(writer, event, depth, request);
	/* Qt Creator's timeline credits the bytes to the frames of the second sample. */
	write_sample(writer, event, depth, answer);
}

static int take_block(struct perf_writer *writer, struct written_process *process,
		      const struct event *event, uint64_t elapsed_ns, struct error *err)
{
	const struct catalog *catalog = writer->catalog;
	const struct heap *heap = &catalog->heaps.items[event->block.heap];
	bool wanted =
		writer->options.heap
			? !strcmp(catalog_string(catalog, heap->name), writer->options.heap)
			: event->block.heap == HEAP_MALLOC || catalog->run.mode == MODE_GROWTH;

	if (!wanted || elapsed_ns < writer->options.from_ns)
		return 0;
	if (heap->ranges) {
		error_explain(
			err, ENOTSUP,
			"perf's events cannot describe the %s heap, whose blocks are released in parts",
			catalog_string(catalog, heap->name));
		return error_remedy(err, "export it in another format, such as html or pprof");
	}
	if (event->kind == EVENT_ALLOCATION)
		allocate(writer, process, event);
	else if (event->block.flags & BLOCK_RESIZED)
		writer->resized = *event;
	else
		release(writer, event);
	return 0;
}

static void map(struct perf_writer *writer, struct written_process *process,
		const struct event *cause, struct written_mapping mapping)
{
	writer->out.failed |= layout_add(&process->layout, &mapping) < 0;
	perf_encode_mapping(&writer->out, stamp_of(writer, cause), writer->catalog, &mapping);
}

static void write_name(struct perf_writer *writer, const struct event *event, bool is_exec)
{
	perf_encode_name(&writer->out, stamp_of(writer, event),
			 catalog_string(writer->catalog, event->task.name), is_exec);
}

/* The main thread's exit makes readers drop the mappings, so it waits for the process's. */
static void write_exit(struct perf_writer *writer, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	struct event exit = { .pid = pid, .tid = tid, .time_ns = time_ns };

	perf_encode_task(&writer->out, stamp_of(writer, &exit), PERF_RECORD_EXIT, pid);
}

static void end_process(struct perf_writer *writer, struct written_process *process,
			uint64_t time_ns)
{
	uint32_t pid = hash_table_key(process);

	hash_table_for_each(bool, thread, &process->threads)
		write_exit(writer, pid, hash_table_key(thread), time_ns);
	write_exit(writer, pid, pid, time_ns);
	process_forget_program(process);
}

static bool is_chosen(const struct perf_writer *writer, uint32_t pid)
{
	return !writer->options.pid || pid == writer->options.pid;
}

static int start_process(struct perf_writer *writer, const struct event *event, struct error *err)
{
	bool added;
	struct written_process *process = hash_table_insert(&writer->processes, event->pid, &added);

	if (!process)
		return error_no_memory(err);
	if (!added)
		end_process(writer, process, event->time_ns);
	*process = (struct written_process){ .layout = LAYOUT_EMPTY,
					     .blocks = HASH_TABLE_OF(uint32_t),
					     .threads = HASH_TABLE_OF(bool) };

	const struct written_process *parent =
		event->task.origin == PROCESS_FORKED
			? hash_table_find(&writer->processes, event->task.parent_pid)
			: NULL;

	if (parent)
		perf_encode_task(&writer->out, stamp_of(writer, event), PERF_RECORD_FORK,
				 event->task.parent_pid);
	write_name(writer, event, event->task.origin == PROCESS_LAUNCHED);
	/* Not every reader copies the parent's mappings, so the child announces them again. */
	if (parent && parent != process)
		vector_for_each(mapping, &parent->layout.mappings)
			map(writer, process, event, *mapping);
	return 0;
}

static void exec(struct perf_writer *writer, struct written_process *process,
		 const struct event *event)
{
	hash_table_for_each(uint32_t, block, &process->blocks)
		write_release(writer, process, event, WRITTEN_DISCARD, block);
	process_forget_program(process);
	write_name(writer, event, true);
}

static void name_thread(struct perf_writer *writer, struct written_process *process,
			const struct event *event)
{
	bool added = false;

	if (event->tid != event->pid)
		writer->out.failed |= !hash_table_insert(&process->threads, event->tid, &added);
	if (added)
		perf_encode_task(&writer->out, stamp_of(writer, event), PERF_RECORD_FORK,
				 event->pid);
	write_name(writer, event, false);
}

static int take_of_process(struct perf_writer *writer, struct written_process *process,
			   const struct event *event, uint64_t elapsed_ns, struct error *err)
{
	switch (event->kind) {
	case EVENT_ALLOCATION:
	case EVENT_RELEASE:
		return is_chosen(writer, event->pid)
			       ? take_block(writer, process, event, elapsed_ns, err)
			       : 0;
	case EVENT_PROCESS_EXEC:
		exec(writer, process, event);
		break;
	case EVENT_PROCESS_EXIT:
		end_process(writer, process, event->time_ns);
		hash_table_remove_found(&writer->processes, process);
		break;
	case EVENT_THREAD_NAME:
		name_thread(writer, process, event);
		break;
	case EVENT_THREAD_EXIT:
		if (hash_table_remove(&process->threads, event->tid))
			write_exit(writer, event->pid, event->tid, event->time_ns);
		break;
	case EVENT_MAPPING:
		map(writer, process, event, layout_describe(writer->catalog, event));
		break;
	default:
		break;
	}
	return 0;
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct perf_writer *writer = container_of(sink, struct perf_writer, sink);
	struct written_process *process = hash_table_find(&writer->processes, event->pid);
	uint64_t start_ns = writer->catalog->run.start_ns;
	uint64_t elapsed_ns = MAX(event->time_ns, start_ns) - start_ns;
	int result = 0;

	if (!completes_resize(writer, event))
		release_resized(writer);
	if (event->kind == EVENT_LOSS)
		perf_encode_loss(&writer->out, stamp_of(writer, event), event->amount);
	else if (event->kind == EVENT_WARNING)
		writer->calls_missing |= event->warning.incomplete;
	else if (writer->options.to_ns && elapsed_ns > writer->options.to_ns)
		return 0;
	else if (event->kind == EVENT_PROCESS_START)
		result = start_process(writer, event, err);
	else if (process)
		result = take_of_process(writer, process, event, elapsed_ns, err);
	return result || writer->out.bytes.count < FLUSH_BYTES ? result : flush(writer, err);
}

/* An idle stream is written to as well, which is how a closed pipe is noticed. */
static int tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	(void)time_ns;
	return flush(container_of(sink, struct perf_writer, sink), err);
}

struct perf_writer *perf_writer_new(int fd, const char *name, const struct catalog *catalog,
				    const struct perf_writer_options *options)
{
	struct perf_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->sink = (struct sink){ take, tick };
	writer->fd = fd;
	writer->name = name;
	writer->catalog = catalog;
	writer->options = *options;
	writer->processes = HASH_TABLE_OF(struct written_process);
	return writer;
}

void perf_writer_free(struct perf_writer *writer)
{
	if (!writer)
		return;
	hash_table_for_each(struct written_process, process, &writer->processes)
		process_forget_program(process);
	hash_table_fini(&writer->processes);
	buffer_fini(&writer->out);
	cleanup_fclose(&writer->spool);
	free(writer);
}

struct sink *perf_writer_sink(struct perf_writer *writer)
{
	return &writer->sink;
}

static int empty_spool(const struct perf_writer *writer, struct error *err)
{
	char block[FLUSH_BYTES];
	ssize_t got;
	int result = 0;

	for (off_t at = 0; !result && (got = pread(target_of(writer), block, sizeof(block), at));
	     at += got)
		result = got < 0 ? -errno : file_write_all(writer->fd, block, got);
	return result < 0 ? error_set(err, result, "cannot write %s", writer->name) : 0;
}

/* The features follow the records, and the head must tell where. */
static int finish_file(struct perf_writer *writer, struct error *err)
{
	perf_encode_file_tail(&writer->out, writer->head_size + writer->data_size, writer->machine,
			      writer->catalog);

	int result = write_out(writer, &writer->out, err);

	if (!result && lseek(target_of(writer), 0, SEEK_SET) < 0)
		return error_set(err, errno, "cannot write %s", writer->name);
	result = result ?: write_head(writer, err);
	lseek(target_of(writer), 0, SEEK_END);
	return result || !writer->spool ? result : empty_spool(writer, err);
}

int perf_writer_finish(struct perf_writer *writer, struct error *err)
{
	release_resized(writer);
	/* A loss is the format's only way to say that something is missing. */
	if (writer->calls_missing || writer->catalog->run.cut_short)
		perf_encode_loss(&writer->out, stamp_of(writer, &(struct event){ 0 }), 1);
	hash_table_for_each(struct written_process, process, &writer->processes)
		end_process(writer, process, 0);

	int result = flush(writer, err);

	return result || writer->options.form == PERF_FORM_PIPE ? result : finish_file(writer, err);
}
