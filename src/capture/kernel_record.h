// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_KERNEL_RECORD_H
#define MEMPROBE_CAPTURE_KERNEL_RECORD_H

/*
 * The records that the kernel writes to a perf ring, and perf to its files. Each parser takes a
 * record's body, points into it, and returns false if it is too short.
 */

#include <linux/perf_event.h>

#include "util/cursor.h"
#include "util/vector.h"

typedef VECTOR(uint32_t) pid_list;

struct kernel_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
};

/* Takes the next whole record. */
bool kernel_record_read(struct cursor *stream, struct kernel_record *record);

/* What the event's sample_type leaves out is zero or empty. */
struct sample {
	uint64_t id;
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
	uint64_t address;
	uint64_t period;
	struct cursor callchain; /* u64 entries */
	struct cursor raw;
	uint64_t register_abi;
	struct cursor registers;
	struct cursor stack; /* the part that the kernel filled */
	uint64_t data_page_size;
};

bool sample_parse(struct cursor body, const struct perf_event_attr *attr, struct sample *sample);

/* PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct task_record {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t tid;
	uint32_t parent_tid;
};

bool task_record_parse(struct cursor body, struct task_record *task);

/* PERF_RECORD_COMM. */
struct name_record {
	uint32_t pid;
	uint32_t tid;
	const char *name;
	bool is_exec;
};

bool name_record_parse(const struct kernel_record *record, struct name_record *name);

/* PERF_RECORD_MMAP, PERF_RECORD_MMAP2, or a line of /proc/PID/maps. */
struct mapping_record {
	uint32_t pid;
	uint32_t tid;
	uint64_t address;
	uint64_t size;
	uint64_t file_offset;
	uint64_t inode; /* 0 when not known, or not a file */
	bool executable;
	const char *path;
};

bool mapping_record_parse(const struct kernel_record *record, struct mapping_record *mapping);

/* PERF_RECORD_LOST. */
bool loss_record_parse(struct cursor body, uint64_t *count);

#endif
