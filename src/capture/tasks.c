// SPDX-License-Identifier: GPL-2.0-only
#include "capture/tasks.h"

#include "util/text.h"

int tasks_init(struct tasks *tasks, struct emitter *emitter, const struct image_options *options,
	       struct error *err)
{
	*tasks = (struct tasks){
		.emitter = emitter,
		.images = image_cache_new(emitter->catalog, options),
		.pairing = pairing_new(emitter),
		.processes = HASH_TABLE_OF(struct process *),
		.threads = HASH_TABLE_OF(struct thread),
	};
	return tasks->images && tasks->pairing ? 0 : error_no_memory(err);
}

static void process_free(struct process *process)
{
	address_space_free(process->space);
	free(process);
}

void tasks_fini(struct tasks *tasks)
{
	hash_table_for_each(struct process *, process, &tasks->processes)
		process_free(*process);
	hash_table_fini(&tasks->processes);
	hash_table_fini(&tasks->threads);
	pairing_free(tasks->pairing);
	image_cache_free(tasks->images);
}

struct process *tasks_process(const struct tasks *tasks, uint32_t pid)
{
	struct process **process = hash_table_find(&tasks->processes, pid);

	return process ? *process : NULL;
}

struct thread *tasks_thread(const struct tasks *tasks, uint32_t tid)
{
	return hash_table_find(&tasks->threads, tid);
}

int tasks_list_processes(const struct tasks *tasks, pid_list *pids)
{
	hash_table_for_each(struct process *, process, &tasks->processes)
		if (vector_push(pids, (*process)->pid))
			return -ENOMEM;
	return 0;
}

/* Takes the address space, which is NULL where there was no memory for it. */
static int start_process(struct tasks *tasks, struct event start, struct address_space *space,
			 struct error *err)
{
	struct process *process = space ? malloc(sizeof(*process)) : NULL;
	struct process **slot =
		process ? hash_table_insert(&tasks->processes, start.pid, NULL) : NULL;

	if (!slot) {
		address_space_free(space);
		free(process);
		return error_no_memory(err);
	}
	*process = (struct process){ .pid = start.pid, .name = start.task.name, .space = space };
	*slot = process;
	start.kind = EVENT_PROCESS_START;
	start.tid = start.pid;
	return emit(tasks->emitter, start, err);
}

int tasks_add_process(struct tasks *tasks, uint32_t pid, const char *name,
		      enum process_origin origin, struct error *err)
{
	struct event start = { .pid = pid, .task.origin = origin };

	if (tasks_process(tasks, pid))
		return 0;
	if (catalog_add_string(tasks->emitter->catalog, name, &start.task.name))
		return error_no_memory(err);
	return start_process(tasks, start, address_space_new(tasks->images), err);
}

static int name_thread(struct tasks *tasks, struct process *process, uint32_t tid, uint32_t name,
		       struct error *err)
{
	struct thread *thread = tasks_thread(tasks, tid);

	if (thread && thread->process == process && thread->name == name)
		return 0;
	/* The exit of the number's previous owner was lost. */
	if (thread && thread->process != process) {
		int result = tasks_end_thread(tasks, tid, err);

		if (result)
			return result;
	}

	bool added;

	thread = hash_table_insert(&tasks->threads, tid, &added);
	if (!thread)
		return error_no_memory(err);
	if (added) {
		*thread = (struct thread){ .caller = { process->pid, tid }, .process = process };
		process->thread_count++;
	}
	thread->name = name;
	return emit(tasks->emitter,
		    (struct event){ EVENT_THREAD_NAME, process->pid, tid, .task.name = name }, err);
}

int tasks_add_thread(struct tasks *tasks, uint32_t pid, uint32_t tid, struct error *err)
{
	struct process *process = tasks_process(tasks, pid);
	const struct thread *thread = tasks_thread(tasks, tid);

	if (!process || (thread && thread->process == process))
		return 0;
	return name_thread(tasks, process, tid, process->name, err);
}

int tasks_fork(struct tasks *tasks, const struct task_record *fork, struct error *err)
{
	struct process *parent = tasks_process(tasks, fork->parent_pid);
	struct thread *creator = tasks_thread(tasks, fork->parent_tid);

	if (!parent || tasks_thread(tasks, fork->tid))
		return 0;

	uint32_t name = creator ? creator->name : parent->name;

	if (fork->pid == fork->parent_pid)
		return name_thread(tasks, parent, fork->tid, name, err);
	if (tasks_process(tasks, fork->pid))
		return 0;

	struct event start = { .pid = fork->pid, .task = { name, parent->pid, PROCESS_FORKED } };
	uint32_t heap_owner = creator && creator->in_vfork ? creator->caller.pid : fork->pid;

	if (creator)
		creator->in_vfork = false;

	int result = start_process(tasks, start, address_space_copy(parent->space), err)
			     ?: tasks_add_thread(tasks, fork->pid, fork->tid, err);

	if (!result)
		tasks_thread(tasks, fork->tid)->caller.pid = heap_owner;
	return result;
}

static int remove_thread(struct tasks *tasks, struct thread *thread, struct error *err)
{
	struct event event = { .kind = EVENT_THREAD_EXIT,
			       .pid = thread->process->pid,
			       .tid = thread->caller.tid };

	thread->process->thread_count--;
	hash_table_remove_found(&tasks->threads, thread);
	return pairing_end_thread(tasks->pairing, event.tid, err)
		       ?: emit(tasks->emitter, event, err);
}

/*
 * Removes a process's threads but the one numbered `spared`, and what pairing knows of its heaps.
 */
static int clear_process(struct tasks *tasks, struct process *process, uint32_t spared,
			 struct error *err)
{
	const struct thread *kept = tasks_thread(tasks, spared);
	CLEANUP(vector_fini) VECTOR(uint32_t) doomed = { 0 };
	int result = 0;

	if (process->thread_count > (kept && kept->process == process))
		hash_table_for_each(struct thread, thread, &tasks->threads)
			if (thread->process == process && thread != kept &&
			    vector_push(&doomed, thread->caller.tid))
				return error_no_memory(err);
	vector_for_each(tid, &doomed)
		result = result ?: remove_thread(tasks, tasks_thread(tasks, *tid), err);
	result = result ?: pairing_end_thread(tasks->pairing, spared, err);
	pairing_end_process(tasks->pairing, process->pid);
	return result;
}

/* Whichever thread calls exec goes on as the only one, under the process's own number. */
static int exec(struct tasks *tasks, struct process *process, uint32_t name, struct error *err)
{
	struct event event = { EVENT_PROCESS_EXEC, process->pid, process->pid, .task.name = name };
	struct address_space *space = address_space_new(tasks->images);

	if (!space)
		return error_no_memory(err);
	address_space_free(process->space);
	process->space = space;
	process->image++;
	process->name = name;

	int result = clear_process(tasks, process, process->pid, err)
			     ?: emit(tasks->emitter, event, err);

	result = result ?: name_thread(tasks, process, process->pid, name, err);
	if (!result)
		tasks_thread(tasks, process->pid)->caller.pid = process->pid;
	return result;
}

int tasks_name(struct tasks *tasks, const struct name_record *record, struct error *err)
{
	struct process *process = tasks_process(tasks, record->pid);
	uint32_t name;

	if (!process)
		return 0;
	if (catalog_add_string(tasks->emitter->catalog, record->name, &name))
		return error_no_memory(err);
	return record->is_exec ? exec(tasks, process, name, err)
			       : name_thread(tasks, process, record->tid, name, err);
}

int tasks_map(struct tasks *tasks, const struct mapping_record *mapping, int fd, struct error *err)
{
	struct process *process = tasks_process(tasks, mapping->pid);
	const char *path = mapping->path;
	struct image *image = NULL;

	if (!process || !mapping->executable)
		return 0;
	/* The uretprobe trampoline must be unknown code: pairing goes by that. */
	if (text_starts_with(path, "[uprobes")) {
		if (address_space_unmap(process->space, mapping->address, mapping->size))
			return error_no_memory(err);
		return 0;
	}
	if ((path[0] == '/' && path[1] != '/') || !strcmp(path, "[vdso]")) {
		image = image_cache_get(tasks->images, fd, path, mapping->pid);
		if (!image)
			return error_no_memory(err);
	}
	if (address_space_map(process->space, mapping->address, mapping->size, mapping->file_offset,
			      image))
		return error_no_memory(err);

	struct event event = {
		EVENT_MAPPING,
		mapping->pid,
		mapping->tid,
		.mapping = { mapping->address, mapping->size, mapping->file_offset,
			     image ? image_module(image) : MODULE_NONE },
	};

	return emit(tasks->emitter, event, err);
}

int tasks_end_thread(struct tasks *tasks, uint32_t tid, struct error *err)
{
	struct thread *thread = tasks_thread(tasks, tid);

	if (!thread)
		return 0;

	struct process *process = thread->process;
	int result = remove_thread(tasks, thread, err);

	return result || process->thread_count ? result
					       : tasks_end_process(tasks, process->pid, err);
}

int tasks_end_process(struct tasks *tasks, uint32_t pid, struct error *err)
{
	struct process *process = tasks_process(tasks, pid);

	if (!process)
		return 0;

	int result = clear_process(tasks, process, 0, err);

	if (result)
		return result;
	hash_table_remove(&tasks->processes, pid);
	process_free(process);
	return emit(tasks->emitter,
		    (struct event){ .kind = EVENT_PROCESS_EXIT, .pid = pid, .tid = pid }, err);
}

int tasks_unwind(const struct thread *thread, const struct arch *arch, uint64_t register_mask,
		 const struct sample *sample, struct unwound *stack, struct error *err)
{
	struct registers registers;

	if (!registers_from_sample(&registers, arch, register_mask, sample->registers)) {
		stack->end = UNWIND_TRUNCATED;
		stack->depth = 0;
		return 0;
	}
	if (address_space_unwind(thread->process->space, arch, &registers, sample->stack, stack))
		return error_no_memory(err);
	return 0;
}
