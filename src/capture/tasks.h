// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_TASKS_H
#define MEMPROBE_CAPTURE_TASKS_H

/*
 * The recorded processes and threads as they stand at the emitter's time. Each change is passed on
 * as an event, and one that is reported twice happens once. Reads nothing from the machine, so it
 * serves live capture and imports alike.
 */

#include "capture/kernel_record.h"
#include "capture/pairing.h"

struct process {
	uint32_t pid;
	uint32_t name; /* a string */
	struct address_space *space;
	size_t thread_count;
	uint64_t image; /* counts its execs */
	uint64_t resident_bytes; /* as last reported */
};

struct thread {
	struct caller caller;
	struct process *process;
	uint32_t name;
	bool in_vfork; /* its next child process uses this one's heaps until it execs */
};

struct tasks {
	struct emitter *emitter;
	struct image_cache *images;
	struct pairing *pairing;
	struct hash_table processes; /* pid → struct process * */
	struct hash_table threads; /* tid → struct thread, which any change may move */
};

/* tasks_fini also accepts all zeroes, and what a failed tasks_init leaves. */
int tasks_init(struct tasks *tasks, struct emitter *emitter, const struct image_options *options,
	       struct error *err);
void tasks_fini(struct tasks *tasks);

/* NULL when not known. */
struct process *tasks_process(const struct tasks *tasks, uint32_t pid);
struct thread *tasks_thread(const struct tasks *tasks, uint32_t tid);

/* Appends their pids. Returns 0 or -ENOMEM. */
int tasks_list_processes(const struct tasks *tasks, pid_list *pids);

/* Adds a process that no fork announced, as yet without threads. */
int tasks_add_process(struct tasks *tasks, uint32_t pid, const char *name,
		      enum process_origin origin, struct error *err);

/* These pass over a process that is not known; for a fork, the parent. */
int tasks_add_thread(struct tasks *tasks, uint32_t pid, uint32_t tid, struct error *err);
int tasks_fork(struct tasks *tasks, const struct task_record *fork, struct error *err);
int tasks_name(struct tasks *tasks, const struct name_record *record, struct error *err);
/* `fd` is the mapped file, or -1. */
int tasks_map(struct tasks *tasks, const struct mapping_record *mapping, int fd, struct error *err);
int tasks_end_thread(struct tasks *tasks, uint32_t tid, struct error *err);
int tasks_end_process(struct tasks *tasks, uint32_t pid, struct error *err);

/* Unwinds a sample's registers and stack; without them the stack is empty and truncated. */
int tasks_unwind(const struct thread *thread, const struct arch *arch, uint64_t register_mask,
		 const struct sample *sample, struct unwound *stack, struct error *err);

#endif
