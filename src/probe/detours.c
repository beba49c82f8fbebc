// SPDX-License-Identifier: GPL-2.0-only
#include "probe/detours.h"

#include <fcntl.h>
#include <string.h>

enum {
	/* Each holds a descriptor. Programs load their basic libraries first. */
	MAX_LIBRARIES = 256
};

void detours_fini(struct detours *detours)
{
	vector_for_each(library, &detours->libraries)
		close(library->fd);
	vector_fini(&detours->libraries);
	vector_fini(&detours->list);
	interner_fini(&detours->strings);
}

static const char *keep(struct detours *detours, const char *text)
{
	return interner_keep(&detours->strings, text, strlen(text));
}

int detours_add(struct detours *detours, const char *callee, const struct probe_site *site)
{
	struct detour detour = { .callee = keep(detours, callee), .site = *site };

	detour.site.function = keep(detours, site->function);
	if (!detour.callee || !detour.site.function)
		return -ENOMEM;
	vector_for_each(known, &detours->list) {
		if (known->callee == detour.callee && known->site.arch == site->arch)
			return 0;
	}
	return vector_push(&detours->list, detour);
}

int detours_add_library(struct detours *detours, int fd, const char *path)
{
	if (detours->libraries.count >= MAX_LIBRARIES)
		return 0;

	struct detour_library library = { .path = keep(detours, path) };

	if (!library.path || vector_reserve(&detours->libraries, detours->libraries.count + 1))
		return -ENOMEM;
	library.fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (library.fd < 0)
		return -errno;
	detours->libraries.items[detours->libraries.count++] = library;
	return 0;
}

struct detour *detours_next(struct detours *detours, struct detour_library *library)
{
	vector_for_each(detour, &detours->list) {
		if (detour->libraries_tried < detours->libraries.count) {
			*library = detours->libraries.items[detour->libraries_tried++];
			return detour;
		}
	}
	return NULL;
}

bool detours_missing(const struct detours *detours, size_t index, struct error *description)
{
	vector_for_each(detour, &detours->list) {
		if ((detour->followed && !detour->lost) || index-- > 0)
			continue;
		error_explain(
			description, ENOTSUP,
			"%s may end by jumping to %s, whose returns cannot all be found, so those calls are missing; --returns uretprobe sees them, but kills a program that throws through it or moves its stack",
			detour->site.function, detour->callee);
		return true;
	}
	return false;
}
