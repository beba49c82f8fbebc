// SPDX-License-Identifier: GPL-2.0-only
/* The file never leaves the machine or outlives a boot, so its layout is this build's own. */
#include "probe/publication.h"

#include <sys/stat.h>

#include "util/clock.h"
#include "util/cursor.h"
#include "util/units.h"

#define MAGIC "memprobe installation 1"

void publication_fini(struct publication *publication)
{
	vector_fini(&publication->files);
	uprobes_fini(&publication->qt_events);
	probe_set_close(publication->set);
	interner_fini(&publication->strings);
	*publication = (struct publication){ 0 };
}

static const char *keep(struct publication *publication, const char *text)
{
	return interner_keep(&publication->strings, text, strlen(text));
}

int publication_init(struct publication *publication, const char *group, struct error *err)
{
	CLEANUP(free) char *boot_id = NULL;
	int result = file_read("/proc/sys/kernel/random/boot_id", KIB, &boot_id, NULL);

	if (result)
		return error_set(err, result, "cannot read the boot id in /proc");
	publication->boot_id = keep(publication, boot_id);
	publication->group = keep(publication, group);
	publication->set = probe_set_new();
	if (!publication->boot_id || !publication->group || !publication->set)
		return error_no_memory(err);
	return 0;
}

static struct file_version version_of(const struct stat *status)
{
	return (struct file_version){ { status->st_dev, status->st_ino },
				      status->st_size,
				      status->st_mtim.tv_sec * NS_PER_SECOND +
					      status->st_mtim.tv_nsec };
}

int publication_add_file(struct publication *publication, int fd, const char *path,
			 struct error *err)
{
	struct stat status;

	if (fstat(fd, &status))
		return error_set(err, errno, "cannot examine '%s'", path);

	struct published_library file = { keep(publication, path), version_of(&status) };

	return !file.path || vector_push(&publication->files, file) ? error_no_memory(err) : 0;
}

int publication_add_witnesses(struct publication *publication, const struct uprobes *probes,
			      struct error *err)
{
	vector_for_each(uprobe, &probes->list) {
		for (size_t kind = 0; kind < PROBE_EVENT_KINDS; kind++) {
			struct witness *witness = &publication->witnesses[kind];

			if (witness->path || strcmp(uprobe->event, probe_event_names[kind]) != 0)
				continue;

			CLEANUP(free) char *path = realpath(uprobe->path, NULL);

			*witness =
				(struct witness){ keep(publication, path ?: ""), uprobe->offset };
			if (!witness->path)
				return error_no_memory(err);
		}
	}
	return 0;
}

int publication_check_files(const struct publication *publication, struct error *err)
{
	vector_for_each(file, &publication->files) {
		struct stat status;

		if (stat(file->path, &status)) {
			if (errno == EACCES)
				continue;
			return publication_stale(err, "%s is gone", file->path);
		}

		struct file_version now = version_of(&status);

		if (memcmp(&now, &file->version, sizeof(now)) != 0)
			return publication_stale(err, "%s was upgraded or replaced", file->path);
	}
	return 0;
}

static void encode_site(const struct probe_site *site, struct buffer *out)
{
	buffer_u8(out, site->role);
	buffer_u8(out, site->call);
	buffer_u8(out, site->result_is_stored);
	buffer_u8(out, site->always_returns);
	buffer_u32(out, site->sp_adjustment);
	buffer_u16(out, site->arch->elf_machine);
	buffer_u8(out, site->arch->word_size);
	buffer_string(out, site->heap);
	buffer_string(out, site->function);
	buffer_u64(out, site->function_offset);
	buffer_u64(out, site->own_code_start);
	buffer_u64(out, site->own_code_end);
}

static bool decode_site(struct publication *publication, struct cursor *in)
{
	uint8_t role, call, stored, returns, word_size;
	struct probe_site site;
	uint32_t adjustment;
	uint16_t machine;

	if (!cursor_u8(in, &role) || !cursor_u8(in, &call) || !cursor_u8(in, &stored) ||
	    !cursor_u8(in, &returns) || !cursor_u32(in, &adjustment) || !cursor_u16(in, &machine) ||
	    !cursor_u8(in, &word_size) || !cursor_string(in, &site.heap) ||
	    !cursor_string(in, &site.function) || !cursor_u64(in, &site.function_offset) ||
	    !cursor_copy(in, &site.own_code_start, sizeof(site.own_code_start)) ||
	    !cursor_copy(in, &site.own_code_end, sizeof(site.own_code_end)))
		return false;
	site.role = role;
	site.call = call;
	site.result_is_stored = stored;
	site.always_returns = returns;
	site.sp_adjustment = (int32_t)adjustment;
	site.arch = arch_for_elf(machine, word_size);
	return role <= SITE_STORE && call <= CALL_SHARE && site.arch &&
	       !probe_set_add_site(publication->set, &site);
}

static void encode_uprobe(const struct uprobe *uprobe, struct buffer *out)
{
	buffer_string(out, uprobe->group);
	buffer_string(out, uprobe->event);
	buffer_string(out, uprobe->path);
	buffer_u64(out, uprobe->offset);
	buffer_u8(out, uprobe->is_return);
	buffer_string(out, uprobe->arguments);
}

static bool decode_uprobe(struct publication *publication, struct cursor *in)
{
	struct uprobe uprobe;
	uint8_t is_return;

	if (!cursor_string(in, &uprobe.group) || !cursor_string(in, &uprobe.event) ||
	    !cursor_string(in, &uprobe.path) || !cursor_u64(in, &uprobe.offset) ||
	    !cursor_u8(in, &is_return) || !cursor_string(in, &uprobe.arguments))
		return false;
	uprobe.is_return = is_return;
	return !uprobes_add(&publication->qt_events, &uprobe);
}

static bool decode_file(struct publication *publication, struct cursor *in)
{
	struct published_library file;

	return cursor_string(in, &file.path) &&
	       cursor_copy(in, &file.version, sizeof(file.version)) &&
	       (file.path = keep(publication, file.path)) &&
	       !vector_push(&publication->files, file);
}

static bool decode_file_id(struct publication *publication, struct cursor *in)
{
	struct file_id id;

	return cursor_copy(in, &id, sizeof(id)) && !vector_push(&publication->set->files, id);
}

void publication_encode(const struct publication *publication, struct buffer *out)
{
	const struct probe_set *set = publication->set;

	buffer_string(out, MAGIC);
	buffer_string(out, publication->boot_id);
	buffer_string(out, publication->group);
	for (size_t kind = 0; kind < PROBE_EVENT_KINDS; kind++) {
		buffer_u32(out, set->events[kind].id);
		buffer_string(out, set->events[kind].format ?: "");
		buffer_string(out, publication->witnesses[kind].path ?: "");
		buffer_u64(out, publication->witnesses[kind].offset);
	}
	buffer_u32(out, publication->files.count);
	vector_for_each(file, &publication->files) {
		buffer_string(out, file->path);
		buffer_append(out, &file->version, sizeof(file->version));
	}
	buffer_u32(out, publication->qt_events.list.count);
	vector_for_each(uprobe, &publication->qt_events.list)
		encode_uprobe(uprobe, out);
	buffer_u32(out, set->sites.count);
	vector_for_each(site, &set->sites)
		encode_site(site, out);
	buffer_u32(out, set->files.count);
	vector_for_each(id, &set->files)
		buffer_append(out, id, sizeof(*id));
}

static bool decode_list(struct publication *publication, struct cursor *in,
			bool (*decode_item)(struct publication *publication, struct cursor *in))
{
	uint32_t count;
	bool good = cursor_u32(in, &count);

	while (good && count--)
		good = decode_item(publication, in);
	return good;
}

static bool decode_body(struct publication *publication, struct cursor *in)
{
	for (size_t kind = 0; kind < PROBE_EVENT_KINDS; kind++) {
		struct probe_event *event = &publication->set->events[kind];
		struct witness *witness = &publication->witnesses[kind];
		const char *format, *path;

		if (!cursor_u32(in, &event->id) || !cursor_string(in, &format) ||
		    (event->id && !(event->format = strdup(format))) || !cursor_string(in, &path) ||
		    !cursor_u64(in, &witness->offset) || !(witness->path = keep(publication, path)))
			return false;
	}
	return decode_list(publication, in, decode_file) &&
	       decode_list(publication, in, decode_uprobe) &&
	       decode_list(publication, in, decode_site) &&
	       decode_list(publication, in, decode_file_id) && !in->left;
}

int publication_read(struct publication *publication, struct error *err)
{
	const char *magic, *boot_id, *group;
	CLEANUP(free) char *bytes = NULL;
	size_t size;

	if (published_file_read(PUBLICATION_PATH, &bytes, &size, err))
		return -err->code;

	struct cursor in = cursor_over(bytes, size);

	if (!cursor_string(&in, &magic) || strcmp(magic, MAGIC) != 0 ||
	    !cursor_string(&in, &boot_id) || !cursor_string(&in, &group))
		return publication_stale(err, PUBLICATION_PATH
					 " is damaged, or from another version of memprobe");
	if (publication_init(publication, group, err))
		return -err->code;
	if (strcmp(boot_id, publication->boot_id) != 0)
		return publication_stale(err, "the machine has rebooted since");
	if (!decode_body(publication, &in))
		return publication_stale(err, PUBLICATION_PATH " is damaged");
	return 0;
}
