// SPDX-License-Identifier: GPL-2.0-only
#include "capture/kernel_record.h"

bool kernel_record_read(struct cursor *stream, struct kernel_record *record)
{
	struct perf_event_header header;

	if (!cursor_copy(stream, &header, sizeof(header)) || header.size < sizeof(header))
		return false;
	record->type = header.type;
	record->misc = header.misc;
	return cursor_bytes(stream, header.size - sizeof(header), &record->body);
}

static bool take_words(struct cursor *body, uint64_t count, struct cursor *words)
{
	return count <= body->left / 8 && cursor_bytes(body, count * 8, words);
}

/* Reads the word if sample_type has the field. */
static bool take_field(struct cursor *body, uint64_t present, uint64_t *value)
{
	return !present || cursor_u64(body, value);
}

static bool skip_read_values(struct cursor *body, uint64_t format)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	uint64_t words_each = 1 + __builtin_popcountll(format & ~(times | PERF_FORMAT_GROUP));
	uint64_t members = 1;
	struct cursor skipped;

	return take_field(body, format & PERF_FORMAT_GROUP, &members) && members <= body->left &&
	       take_words(body, __builtin_popcountll(format & times) + members * words_each,
			  &skipped);
}

static bool skip_branches(struct cursor *body, uint64_t branch_type)
{
	uint64_t count, index;
	struct cursor skipped;

	return cursor_u64(body, &count) && count <= body->left &&
	       take_field(body, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, &index) &&
	       take_words(body, count * 3, &skipped);
}

static bool take_registers(struct cursor *body, uint64_t mask, struct sample *sample)
{
	return cursor_u64(body, &sample->register_abi) &&
	       (!sample->register_abi ||
		take_words(body, __builtin_popcountll(mask), &sample->registers));
}

static bool take_stack(struct cursor *body, struct cursor *stack)
{
	uint64_t size, filled;
	struct cursor all;

	if (!cursor_u64(body, &size))
		return false;
	return !size || (cursor_bytes(body, size, &all) && cursor_u64(body, &filled) &&
			 cursor_bytes(&all, filled, stack));
}

bool sample_parse(struct cursor body, const struct perf_event_attr *attr, struct sample *sample)
{
	const uint64_t before_page_size = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT |
					  PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION |
					  PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_PHYS_ADDR |
					  PERF_SAMPLE_CGROUP;
	uint64_t type = attr->sample_type, ignored, length;
	uint32_t raw_size;

	*sample = (struct sample){ 0 };
	return take_field(&body, type & PERF_SAMPLE_IDENTIFIER, &sample->id) &&
	       take_field(&body, type & PERF_SAMPLE_IP, &sample->ip) &&
	       (!(type & PERF_SAMPLE_TID) ||
		(cursor_u32(&body, &sample->pid) && cursor_u32(&body, &sample->tid))) &&
	       take_field(&body, type & PERF_SAMPLE_TIME, &sample->time_ns) &&
	       take_field(&body, type & PERF_SAMPLE_ADDR, &sample->address) &&
	       take_field(&body, type & PERF_SAMPLE_ID, &sample->id) &&
	       take_field(&body, type & PERF_SAMPLE_STREAM_ID, &ignored) &&
	       take_field(&body, type & PERF_SAMPLE_CPU, &ignored) &&
	       take_field(&body, type & PERF_SAMPLE_PERIOD, &sample->period) &&
	       (!(type & PERF_SAMPLE_READ) || skip_read_values(&body, attr->read_format)) &&
	       (!(type & PERF_SAMPLE_CALLCHAIN) ||
		(cursor_u64(&body, &length) && take_words(&body, length, &sample->callchain))) &&
	       (!(type & PERF_SAMPLE_RAW) ||
		(cursor_u32(&body, &raw_size) && cursor_bytes(&body, raw_size, &sample->raw))) &&
	       (!(type & PERF_SAMPLE_BRANCH_STACK) ||
		skip_branches(&body, attr->branch_sample_type)) &&
	       (!(type & PERF_SAMPLE_REGS_USER) ||
		take_registers(&body, attr->sample_regs_user, sample)) &&
	       (!(type & PERF_SAMPLE_STACK_USER) || take_stack(&body, &sample->stack)) &&
	       take_field(&body, type & before_page_size ? 0 : type & PERF_SAMPLE_DATA_PAGE_SIZE,
			  &sample->data_page_size);
}

bool task_record_parse(struct cursor body, struct task_record *task)
{
	return cursor_u32(&body, &task->pid) && cursor_u32(&body, &task->parent_pid) &&
	       cursor_u32(&body, &task->tid) && cursor_u32(&body, &task->parent_tid);
}

bool name_record_parse(const struct kernel_record *record, struct name_record *name)
{
	struct cursor body = record->body;

	name->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	return cursor_u32(&body, &name->pid) && cursor_u32(&body, &name->tid) &&
	       cursor_string(&body, &name->name);
}

bool mapping_record_parse(const struct kernel_record *record, struct mapping_record *mapping)
{
	struct cursor body = record->body;

	*mapping = (struct mapping_record){ .executable =
						    !(record->misc & PERF_RECORD_MISC_MMAP_DATA) };
	if (!cursor_u32(&body, &mapping->pid) || !cursor_u32(&body, &mapping->tid) ||
	    !cursor_u64(&body, &mapping->address) || !cursor_u64(&body, &mapping->size) ||
	    !cursor_u64(&body, &mapping->file_offset))
		return false;
	/* The device comes before the inode; its generation, protection and flags come after. */
	if (record->type == PERF_RECORD_MMAP2 &&
	    !(cursor_skip(&body, 8) && cursor_u64(&body, &mapping->inode) &&
	      cursor_skip(&body, 16)))
		return false;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		mapping->inode = 0;
	return cursor_string(&body, &mapping->path);
}

bool loss_record_parse(struct cursor body, uint64_t *count)
{
	return cursor_skip(&body, sizeof(uint64_t)) && cursor_u64(&body, count);
}
