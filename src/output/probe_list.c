// SPDX-License-Identifier: GPL-2.0-only
#include "output/probe_list.h"

#include <string.h>

#include "output/json_values.h"
#include "util/macros.h"
#include "util/text.h"

void probe_list_print(FILE *out, const struct uprobes *uprobes)
{
	size_t width = 0;

	vector_for_each(uprobe, &uprobes->list)
		width = MAX(width, strlen(uprobe->event));
	vector_for_each(uprobe, &uprobes->list) {
		fprintf(out, "%s:%-*s  ", uprobe->group, (int)width, uprobe->event);
		text_print(out, uprobe->path);
		fprintf(out, ":%#jx%s  ", (uintmax_t)uprobe->offset,
			uprobe->is_return ? "%return" : "");
		text_print(out, uprobe->arguments);
		fputc('\n', out);
	}
}

int probe_list_print_json(FILE *out, const struct definitions *definitions,
			  const struct uprobes *uprobes, struct error *err)
{
	json_auto_t *probes = json_array();

	vector_for_each(uprobe, &uprobes->list) {
		struct qt_event_name name = { "", "" };

		qt_event_recognise(definitions, uprobe, &name);
		if (json_array_append_new(probes,
					  json_pack("{s:s, s:s, s:s, s:s, s:o, s:I, s:b, s:o}",
						    "group", uprobe->group, "event", uprobe->event,
						    "arch", name.machine, "function", name.function,
						    "path", json_of_bytes(uprobe->path), "offset",
						    (json_int_t)uprobe->offset, "return",
						    uprobe->is_return, "arguments",
						    json_of_bytes(uprobe->arguments))))
			return error_no_memory(err);
	}

	json_auto_t *whole = json_pack("{s:O}", "probes", probes);

	if (!whole)
		return error_no_memory(err);
	json_dumpf(whole, out, JSON_INDENT(1) | JSON_ENSURE_ASCII);
	fputc('\n', out);
	return 0;
}
