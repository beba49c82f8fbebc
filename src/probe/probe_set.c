// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "probe/fused.h"
#include "probe/ownership.h"
#include "probe/placement.h"
#include "util/macros.h"

enum {
	/* A forked child holds our perf descriptors until it execs. */
	REMOVAL_ATTEMPTS = 50,
	REMOVAL_PAUSE_US = 10000,
};

const char *const probe_event_names[PROBE_EVENT_KINDS] = {
	[PROBE_EVENT_ENTER] = "enter",
	[PROBE_EVENT_LIGHT] = "light",
	[PROBE_EVENT_LEAVE] = "leave",
};

struct whole_set {
	struct probe_set set;
	struct interner strings;
	VECTOR(int) held;
	char private_group[GROUP_NAME_SIZE]; /* empty if the events are not ours to remove */
};

static struct whole_set *whole(struct probe_set *set)
{
	return container_of(set, struct whole_set, set);
}

struct probe_set *probe_set_new(void)
{
	struct whole_set *all = calloc(1, sizeof(*all));

	return all ? &all->set : NULL;
}

static void remove_event(const char *group, const char *event)
{
	struct error err;

	for (int i = 0; i < REMOVAL_ATTEMPTS && tracing_remove(group, event, &err) == -EBUSY; i++)
		usleep(REMOVAL_PAUSE_US);
}

void probe_set_close(struct probe_set *set)
{
	if (!set)
		return;

	struct whole_set *all = whole(set);

	for (size_t kind = 0; kind < PROBE_EVENT_KINDS; kind++) {
		if (all->private_group[0])
			remove_event(all->private_group, probe_event_names[kind]);
		free(set->events[kind].format);
	}
	vector_for_each(fd, &all->held)
		close(*fd);
	vector_fini(&all->held);
	interner_fini(&all->strings);
	vector_fini(&set->sites);
	vector_fini(&set->files);
	free(all);
}

int probe_set_hold(struct probe_set *set, int fd)
{
	if (vector_push(&whole(set)->held, fd) == 0)
		return 0;
	close(fd);
	return -ENOMEM;
}

int probe_set_add_site(struct probe_set *set, const struct probe_site *site)
{
	struct interner *strings = &whole(set)->strings;
	struct probe_site copy = *site;

	copy.heap = interner_keep(strings, site->heap, strlen(site->heap));
	copy.function = interner_keep(strings, site->function, strlen(site->function));
	return copy.heap && copy.function ? vector_push(&set->sites, copy) : -ENOMEM;
}

static int add_file(struct probe_set *set, int fd)
{
	struct file_id id;
	int result = file_identify(fd, &id);

	vector_for_each(known, &set->files) {
		if (!result && file_id_equal(*known, id))
			return 0;
	}
	return result ?: vector_push(&set->files, id);
}

/* An event's probes must agree on each field's type. A bit field of a u64 counts as a u64. */
static void print_field(FILE *out, const char *name, const struct arch *arch,
			struct sized_place fetched)
{
	fprintf(out, " %s=%s", name, place_fetch(arch, fetched.place).text);
	if (fetched.size < arch->word_size)
		fprintf(out, ":b%u@0/64", fetched.size * 8);
	else
		fputs(":u64", out);
}

static char *fields_of(const struct planned_probe *probe, size_t site)
{
	const struct arch *arch = probe->site.arch;
	struct sized_place sp = { place_of_stack_pointer(arch), arch->word_size };
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fprintf(out, "site=\\%zu:u32", site);
	print_field(out, "sp", arch, sp);
	print_field(out, "value", arch, probe->value);
	if (probe->event != PROBE_EVENT_LEAVE) {
		print_field(out, "count", arch, probe->count);
		print_field(out, "ptr", arch, probe->ptr);
	}
	fclose(out);
	return text;
}

int probe_set_describe(struct probe_set *set, const struct plan *plan, const char *group,
		       struct uprobes *uprobes, struct error *err)
{
	const struct planned_probe *probe;

	for (size_t site = 0; (probe = plan_probe(plan, site)); site++) {
		CLEANUP(free) char *fields = fields_of(probe, site);
		struct descriptor_path path = descriptor_path(probe->fd);
		struct uprobe uprobe = { .group = group,
					 .event = probe_event_names[probe->event],
					 .path = path.text,
					 .offset = probe->offset,
					 .is_return = probe->event == PROBE_EVENT_LEAVE,
					 .arguments = fields };

		if (!fields || uprobes_add(uprobes, &uprobe) ||
		    probe_set_add_site(set, &probe->site) || add_file(set, probe->fd))
			return error_no_memory(err);
	}
	return 0;
}

int probe_set_read_events(struct probe_set *set, const char *group, const struct uprobes *uprobes,
			  struct error *err)
{
	vector_for_each(uprobe, &uprobes->list) {
		for (size_t kind = 0; kind < PROBE_EVENT_KINDS; kind++) {
			if (!set->events[kind].id && strcmp(uprobe->group, group) == 0 &&
			    strcmp(uprobe->event, probe_event_names[kind]) == 0 &&
			    probe_event_look_up(group, uprobe->event, &set->events[kind], err))
				return -err->code;
		}
	}
	return 0;
}

int probe_set_register(const struct plan *plan, struct probe_set **result, struct error *err)
{
	CLEANUP(probe_set_close) struct probe_set *set = probe_set_new();
	CLEANUP(uprobes_fini) struct uprobes uprobes = { 0 };

	if (!set)
		return error_no_memory(err);
	if (tracing_prepare(err) || ownership_sweep(true, err) < 0)
		return -err->code;

	char *group = whole(set)->private_group;
	int claim = ownership_claim(group, err);

	if (claim < 0)
		return claim;
	if (probe_set_hold(set, claim))
		return error_no_memory(err);
	if (probe_set_describe(set, plan, group, &uprobes, err))
		return -err->code;
	vector_for_each(uprobe, &uprobes.list) {
		if (tracing_add(uprobe, err))
			return -err->code;
	}
	if (probe_set_read_events(set, group, &uprobes, err))
		return -err->code;
	*result = TAKE(set);
	return 0;
}
