// SPDX-License-Identifier: GPL-2.0-only
#include "output/export_json.h"

#include <string.h>

#include "util/text.h"

/* Sixteen digits hold the nanoseconds of a time in microseconds. */
#define STYLE (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(16))

json_t *export_json_text(const char *bytes)
{
	CLEANUP(free) char *printable = text_printable(bytes);

	return printable ? json_string(printable) : NULL;
}

json_t *export_json_totals(struct totals totals)
{
	return json_pack("{sI sI sI sI sI sI}", "allocations",
			 export_json_number(totals.allocations), "temporary",
			 export_json_number(totals.temporary), "bytes",
			 export_json_number(totals.bytes), "peak_bytes",
			 export_json_number(totals.peak_bytes), "unfreed_bytes",
			 export_json_number(totals.unfreed_bytes), "unfreed_blocks",
			 export_json_number(totals.unfreed_blocks));
}

json_t *export_json_summary(const struct findings *findings)
{
	const struct replay *replay = findings->replay;

	return json_pack("{so sb sb sI so}", "heap", export_json_text(replay_heap_name(replay)),
			 "complete", replay_is_complete(replay), "estimate",
			 findings_are_estimates(findings), "duration_ns",
			 export_json_number(replay_elapsed_ns(replay)), "totals",
			 export_json_totals(replay_totals(replay)));
}

int export_json_write(FILE *out, json_t *value)
{
	CLEANUP(free) char *text = json_dumps(value, STYLE);

	json_decref(value);
	for (char *rest = text; rest;) {
		fputs(strsep(&rest, "<"), out);
		fputs(rest ? "\\u003c" : "", out);
	}
	return text ? 0 : -ENOMEM;
}
