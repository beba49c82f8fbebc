// SPDX-License-Identifier: GPL-2.0-only
#include "probe/tracing.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <tracefs.h>

#include "probe/probe_set.h"
#include "util/macros.h"

#define TABLE "uprobe_events"

enum {
	MAX_READS = 20
};

DEFINE_CLEANUP(struct tracefs_dynevent *, tracefs_dynevent_free)

int uprobes_add(struct uprobes *uprobes, const struct uprobe *uprobe)
{
	struct uprobe copy = *uprobe;
	const char **strings[] = { &copy.group, &copy.event, &copy.path, &copy.arguments };

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		*strings[i] = interner_keep(&uprobes->strings, *strings[i], strlen(*strings[i]));
		if (!*strings[i])
			return -ENOMEM;
	}
	return vector_push(&uprobes->list, copy);
}

void uprobes_fini(struct uprobes *uprobes)
{
	vector_fini(&uprobes->list);
	interner_fini(&uprobes->strings);
}

bool uprobe_path_is_plain(const char *path)
{
	for (const char *at = path; *at; at++) {
		if (!isascii(*at) || (!isalnum(*at) && !strchr("/._+-@~,=", *at)))
			return false;
	}
	return path[0] == '/' && strlen(path) < 2048;
}

/* libtracefs looks again, and leaks its last answer, each time that it finds tracefs closed. */
const char *tracing_folder(void)
{
	static const char *folder;

	tracefs_set_loglevel(TEP_LOG_NONE);
	if (!folder && tracefs_tracing_dir_is_mounted(false, &folder) <= 0)
		folder = NULL;
	return folder;
}

static int explain_denial(struct error *err, int code)
{
	if (geteuid() != 0) {
		error_explain(err, EACCES, "adding or removing uprobes needs root");
		return error_remedy(err, "run the command with sudo");
	}
	error_set(err, code, "cannot use tracefs, even as root");
	return error_remedy(
		err,
		"a container needs CAP_SYS_ADMIN and /sys/kernel/tracing mounted writable; kernel lockdown must be off");
}

int tracing_prepare(struct error *err)
{
	const char *folder = tracing_folder() ?: tracefs_tracing_dir();
	char table[PATH_MAX];

	if (!folder) {
		if (errno != ENODEV && access("/sys/kernel/tracing", F_OK) == 0)
			return explain_denial(err, errno ?: EPERM);
		error_explain(err, ENOTSUP, "this kernel has no tracefs, and so no uprobes");
		return error_remedy(err, "boot a kernel built with CONFIG_UPROBE_EVENTS=y");
	}
	snprintf(table, sizeof(table), "%s/" TABLE, folder);
	if (faccessat(AT_FDCWD, table, R_OK | W_OK, AT_EACCESS) == 0)
		return 0;
	if (errno != ENOENT)
		return explain_denial(err, errno);
	error_explain(err, ENOTSUP, "this kernel has no uprobes: %s is missing", table);
	return error_remedy(err, "boot a kernel built with CONFIG_UPROBE_EVENTS=y");
}

bool probe_set_can_register(void)
{
	struct error err;

	/* Whatever stops root is for probe_set_register to explain. */
	return tracing_prepare(&err) == 0 || geteuid() == 0;
}

int tracing_open_table(struct error *err)
{
	int fd = tracefs_instance_file_open(NULL, TABLE, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? error_set(err, errno, "cannot open " TABLE " in tracefs") : fd;
}

/* "p:GROUP/EVENT PATH:0xOFFSET ARGUMENTS". A path is whatever its owner wrote, short of a space. */
static bool parse_line(char *line, struct uprobe *uprobe)
{
	uprobe->is_return = strsep(&line, ":")[0] == 'r';
	uprobe->group = strsep(&line, "/");
	uprobe->event = strsep(&line, " ");
	uprobe->path = strsep(&line, " ");
	uprobe->arguments = line ?: "";

	char *colon = uprobe->path ? strrchr(uprobe->path, ':') : NULL;

	if (!colon)
		return false;
	*colon = '\0';
	uprobe->offset = strtoull(colon + 1, NULL, 16);
	return true;
}

/* The kernel resumes each page by its line's number, and skips lines if earlier ones have gone. */
static int read_table(char **text)
{
	for (int attempt = 0; attempt < MAX_READS; attempt++) {
		CLEANUP(free) char *previous = *text;

		errno = 0;
		*text = tracefs_instance_file_read(NULL, TABLE, NULL);
		/* An empty file gives NULL too. */
		if (!*text)
			return -errno;
		if (previous && strcmp(previous, *text) == 0)
			break;
	}
	return 0;
}

int tracing_list(struct uprobes *uprobes, struct error *err)
{
	CLEANUP(free) char *text = NULL;
	struct uprobe uprobe;
	int result = read_table(&text);

	if (result)
		return error_set(err, result, "cannot read " TABLE " in tracefs");
	for (char *rest = text; rest;) {
		if (parse_line(strsep(&rest, "\n"), &uprobe) && uprobes_add(uprobes, &uprobe))
			return error_no_memory(err);
	}
	return 0;
}

int tracing_add(const struct uprobe *uprobe, struct error *err)
{
	if (!uprobe_path_is_plain(uprobe->path))
		return error_explain(err, EINVAL, "tracefs cannot take the path '%s'",
				     uprobe->path);

	CLEANUP(tracefs_dynevent_free)
	struct tracefs_dynevent *event = (uprobe->is_return ? tracefs_uretprobe_alloc
							    : tracefs_uprobe_alloc)(
		uprobe->group, uprobe->event, uprobe->path, uprobe->offset, uprobe->arguments);

	if (!event || tracefs_dynevent_create(event) < 0)
		return error_set(err, errno,
				 "the kernel refused the uprobe %s/%s at %s:%#jx with '%s'",
				 uprobe->group, uprobe->event, uprobe->path,
				 (uintmax_t)uprobe->offset, uprobe->arguments);
	return 0;
}

int tracing_remove(const char *group, const char *event, struct error *err)
{
	char command[160];

	/* tracefs_dynevent_destroy would name one probe of the event, by its address. */
	snprintf(command, sizeof(command), "-:%s/%s\n", group, event);
	if (tracefs_instance_file_append(NULL, TABLE, command) >= 0 || errno == ENOENT)
		return 0;
	if (errno != EBUSY)
		return error_set(err, errno, "cannot remove the event %s:%s", group, event);
	error_explain(err, EBUSY, "the event %s:%s is in use", group, event);
	return error_remedy(err, "end the recording that uses it, and try again");
}

int probe_event_look_up(const char *group, const char *name, struct probe_event *event,
			struct error *err)
{
	tracefs_set_loglevel(TEP_LOG_NONE);
	errno = 0;

	CLEANUP(free) char *id = tracefs_event_file_read(NULL, group, name, "id", NULL);

	event->format = id ? tracefs_event_file_read(NULL, group, name, "format", NULL) : NULL;
	if (!event->format)
		return error_set(err, errno ?: ENOENT, "cannot read the event %s:%s in tracefs",
				 group, name);
	event->id = strtoul(id, NULL, 10);
	return 0;
}
