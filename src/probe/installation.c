// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each installation's probe set has a group of its own, so a new one is registered beside the old,
 * which recorders may still be using. Qt Creator's events have fixed names and must be swapped.
 */
#include "probe/installation.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "probe/ownership.h"
#include "probe/publication.h"
#include "util/text.h"

#define SET_GROUP_PREFIX "memprobe_set_"

/* What the kernel has now. */
struct survey {
	struct publication published; /* empty if there is no sound one */
	struct uprobes qt_events;
	struct uprobes sets;
};

/* What it is to have. */
struct draft {
	struct publication publication;
	struct uprobes set;
};

static void cleanup_survey(struct survey *survey)
{
	publication_fini(&survey->published);
	uprobes_fini(&survey->qt_events);
	uprobes_fini(&survey->sets);
}

static void cleanup_draft(struct draft *draft)
{
	publication_fini(&draft->publication);
	uprobes_fini(&draft->set);
}

static bool through_descriptor(const struct uprobe *uprobe)
{
	return text_starts_with(uprobe->path, "/proc/self/fd/");
}

static bool same_probe(const struct uprobe *live, const struct uprobe *wanted)
{
	return strcmp(live->group, wanted->group) == 0 && strcmp(live->event, wanted->event) == 0 &&
	       live->offset == wanted->offset && live->is_return == wanted->is_return &&
	       strcmp(live->arguments, wanted->arguments) == 0 &&
	       (through_descriptor(live) || strcmp(live->path, wanted->path) == 0);
}

static bool same_probes(const struct uprobes *live, const struct uprobes *wanted)
{
	bool same = live->list.count == wanted->list.count;

	for (size_t i = 0; same && i < live->list.count; i++)
		same = same_probe(&live->list.items[i], &wanted->list.items[i]);
	return same;
}

static int copy_probes(struct uprobes *to, const struct uprobes *from, struct error *err)
{
	vector_for_each(uprobe, &from->list) {
		if (uprobes_add(to, uprobe))
			return error_no_memory(err);
	}
	return 0;
}

/* The table shows a descriptor where the path was not plain. It keeps the order of creation. */
static void restore_paths(struct survey *survey)
{
	const struct uprobes *published = &survey->published.qt_events;
	size_t next = 0;

	vector_for_each(live, &survey->qt_events.list) {
		for (size_t i = next; i < published->list.count; i++) {
			if (same_probe(live, &published->list.items[i])) {
				live->path = published->list.items[i].path;
				next = i + 1;
				break;
			}
		}
	}
}

static int take_survey(struct survey *survey, const struct definitions *definitions,
		       struct error *err)
{
	CLEANUP(uprobes_fini) struct uprobes all = { 0 };
	struct error ignored;

	if (publication_read(&survey->published, &ignored))
		publication_fini(&survey->published);
	if (tracing_list(&all, err))
		return -err->code;
	vector_for_each(uprobe, &all.list) {
		if ((qt_event_recognise(definitions, uprobe, NULL) &&
		     uprobes_add(&survey->qt_events, uprobe)) ||
		    (text_starts_with(uprobe->group, SET_GROUP_PREFIX) &&
		     uprobes_add(&survey->sets, uprobe)))
			return error_no_memory(err);
	}
	restore_paths(survey);
	return 0;
}

static int add_probe(const struct uprobe *uprobe, struct error *err)
{
	if (uprobe_path_is_plain(uprobe->path))
		return tracing_add(uprobe, err);

	CLEANUP(close) int fd = file_open_regular(uprobe->path);
	struct descriptor_path path = descriptor_path(fd);
	struct uprobe indirect = *uprobe;

	if (fd < 0)
		return error_set(err, fd, "cannot open '%s'", uprobe->path);
	indirect.path = path.text;
	return tracing_add(&indirect, err);
}

static int add_probes(const struct uprobes *uprobes, struct error *err)
{
	vector_for_each(uprobe, &uprobes->list) {
		if (add_probe(uprobe, err))
			return -err->code;
	}
	return 0;
}

/* Goes on past a failure. */
static int remove_events(const struct uprobes *uprobes, struct error *err)
{
	int result = 0;

	vector_for_each(uprobe, &uprobes->list)
		result = tracing_remove(uprobe->group, uprobe->event, err) ?: result;
	return result;
}

/* Stops at an event in use, so that less needs putting back. */
static int remove_until_busy(const struct uprobes *uprobes, struct error *err)
{
	vector_for_each(uprobe, &uprobes->list) {
		if (tracing_remove(uprobe->group, uprobe->event, err))
			return -err->code;
	}
	return 0;
}

static int make_draft(struct draft *draft, const struct installation_request *request,
		      const struct plan *plan, const char *group, struct error *err)
{
	struct publication *publication = &draft->publication;

	if (publication_init(publication, group, err) ||
	    copy_probes(&publication->qt_events, request->qt_events, err))
		return -err->code;
	vector_for_each(libc, &request->libcs->list) {
		if (libc->runnable && publication_add_file(publication, libc->fd, libc->path, err))
			return -err->code;
	}
	return probe_set_describe(publication->set, plan, group, &draft->set, err)
		       ?: publication_add_witnesses(publication, &draft->set, err);
}

static bool is_current(const struct survey *survey, const struct installation_request *request,
		       const struct plan *plan)
{
	CLEANUP(buffer_fini) struct buffer before = { 0 };
	CLEANUP(buffer_fini) struct buffer after = { 0 };
	CLEANUP(uprobes_fini) struct uprobes live_set = { 0 };
	CLEANUP(draft) struct draft draft = { 0 };
	struct error ignored;

	if (!survey->published.group || !same_probes(&survey->qt_events, request->qt_events) ||
	    make_draft(&draft, request, plan, survey->published.group, &ignored) ||
	    probe_set_read_events(draft.publication.set, draft.publication.group, &draft.set,
				  &ignored))
		return false;
	vector_for_each(uprobe, &survey->sets.list) {
		if (strcmp(uprobe->group, draft.publication.group) == 0 &&
		    uprobes_add(&live_set, uprobe))
			return false;
	}
	publication_encode(&survey->published, &before);
	publication_encode(&draft.publication, &after);
	return same_probes(&live_set, &draft.set) && !before.failed && !after.failed &&
	       before.bytes.count == after.bytes.count &&
	       memcmp(before.bytes.items, after.bytes.items, after.bytes.count) == 0;
}

static int publish(const struct publication *publication, struct error *err)
{
	CLEANUP(buffer_fini) struct buffer content = { 0 };

	publication_encode(publication, &content);
	return published_file_write(PUBLICATION_PATH, &content, err);
}

/* The kernel refuses to add a probe twice, so those that were never removed stay as they are. */
static void put_back(const struct uprobes *uprobes)
{
	struct error ignored;

	vector_for_each(uprobe, &uprobes->list)
		add_probe(uprobe, &ignored);
}

static int swap_qt_events(const struct survey *survey, const struct draft *draft, gid_t group,
			  struct error *err)
{
	const struct uprobes *events = &draft->publication.qt_events;
	gid_t former_group = group_access_holder();
	struct error ignored;
	int result = remove_until_busy(&survey->qt_events, err);

	if (!result) {
		result = add_probes(events, err);
		if (!result && group != GROUP_NONE)
			result = group_access_open(group, events, err);
		result = result ?: publish(&draft->publication, err);
		if (result)
			remove_events(events, &ignored);
	}
	if (!result)
		return 0;
	put_back(&survey->qt_events);
	if (former_group == GROUP_NONE)
		group_access_close(&ignored);
	else
		group_access_open(former_group, &survey->qt_events, &ignored);
	return result;
}

static int replace(const struct survey *survey, const struct installation_request *request,
		   const struct plan *plan, gid_t group, struct error *err)
{
	CLEANUP(draft) struct draft draft = { 0 };
	struct error ignored;
	uint64_t token;
	char set_group[GROUP_NAME_SIZE];

	if (getrandom(&token, sizeof(token), 0) != sizeof(token))
		return error_set(err, errno, "cannot get a random number");
	snprintf(set_group, sizeof(set_group), SET_GROUP_PREFIX "%016" PRIx64, token);
	if (make_draft(&draft, request, plan, set_group, err))
		return -err->code;
	if (add_probes(&draft.set, err) ||
	    probe_set_read_events(draft.publication.set, draft.publication.group, &draft.set,
				  err) ||
	    swap_qt_events(survey, &draft, group, err)) {
		remove_events(&draft.set, &ignored);
		return -err->code;
	}
	return 0;
}

/* One that a recorder still uses waits for the next run. */
static void remove_old_sets(const struct uprobes *sets, const char *current_group)
{
	struct error ignored;

	vector_for_each(uprobe, &sets->list) {
		if (!current_group || strcmp(uprobe->group, current_group) != 0)
			tracing_remove(uprobe->group, uprobe->event, &ignored);
	}
}

static int plan_set(struct plan *plan, const struct installation_request *request,
		    struct error *err)
{
	const struct plan_warning *warning;

	vector_for_each(libc, &request->libcs->list) {
		if (libc->runnable && plan_add_file(plan, libc->fd, libc->path, err) < 0)
			return -err->code;
	}
	for (size_t i = 0; (warning = plan_warning(plan, i)); i++)
		request->note(request->context, warning->text);
	return 0;
}

static int lock(struct error *err)
{
	if (tracing_prepare(err) || ownership_sweep(true, err) < 0)
		return -err->code;
	return ownership_lock_installation(err);
}

int installation_apply(const struct installation_request *request, struct error *err)
{
	CLEANUP(close) int held = lock(err);
	CLEANUP(plan_free)
	struct plan *plan =
		plan_new(request->definitions, &(struct plan_options){ .returns = RETURNS_AUTO });
	CLEANUP(survey) struct survey survey = { 0 };

	if (held < 0)
		return held;
	if (!plan)
		return error_no_memory(err);
	if (plan_set(plan, request, err) || take_survey(&survey, request->definitions, err))
		return -err->code;

	gid_t holder = group_access_holder();
	gid_t group = request->group == GROUP_NONE ? holder : request->group;
	bool current = is_current(&survey, request, plan);

	if (current && group != GROUP_NONE && group_access_open(group, request->qt_events, err))
		return -err->code;
	if (!current && replace(&survey, request, plan, group, err))
		return -err->code;
	remove_old_sets(&survey.sets, current ? survey.published.group : NULL);
	return !current || group != holder;
}

static size_t count_events(const struct uprobes *uprobes)
{
	size_t count = 0;

	vector_for_each(uprobe, &uprobes->list) {
		const struct uprobe *first = uprobes->list.items;

		while (first->event != uprobe->event)
			first++;
		count += first == uprobe;
	}
	return count;
}

int installation_remove(const struct definitions *definitions, struct error *err)
{
	CLEANUP(close) int held = lock(err);
	CLEANUP(survey) struct survey survey = { 0 };

	if (held < 0 || take_survey(&survey, definitions, err))
		return -err->code;

	struct error step;
	bool failed = group_access_close(err);

	if (published_file_remove(PUBLICATION_PATH, failed ? &step : err))
		failed = true;
	if (remove_events(&survey.qt_events, failed ? &step : err))
		failed = true;
	if (remove_events(&survey.sets, failed ? &step : err))
		failed = true;
	return failed ? -err->code : (int)count_events(&survey.qt_events);
}

static int list_published(struct uprobes *uprobes, struct error *err)
{
	CLEANUP(publication_fini) struct publication publication = { 0 };
	int result = publication_read(&publication, err);

	if (result == -ENOENT)
		return 0;
	if (result)
		return result;

	/* The probes of a replaced library stay in the kernel, on the old file. */
	int replaced = publication_check_files(&publication, err);

	if (!replaced && publication_check_events(&publication, err))
		return -err->code;
	return copy_probes(uprobes, &publication.qt_events, err) ?: replaced;
}

int installation_list(const struct definitions *definitions, struct uprobes *uprobes,
		      struct error *err)
{
	CLEANUP(publication_fini) struct publication publication = { 0 };
	CLEANUP(survey) struct survey survey = { 0 };

	if (tracing_prepare(err))
		return list_published(uprobes, err);
	if (take_survey(&survey, definitions, err) || copy_probes(uprobes, &survey.qt_events, err))
		return -err->code;

	int result = publication_read(&publication, err);

	if (result)
		return result == -ENOENT ? 0 : result;
	if (uprobes->list.count < publication.qt_events.list.count)
		return publication_stale(err, "some of their events were removed from the kernel");
	return publication_check_files(&publication, err)
		       ?: publication_check_events(&publication, err);
}
