// SPDX-License-Identifier: GPL-2.0-only
#include "output/json_values.h"

#include <string.h>

#include "util/text.h"

/* Sixteen digits hold the nanoseconds of a time in microseconds. */
#define STYLE (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(16))

json_t *json_of_printable(const char *bytes)
{
	CLEANUP(free) char *printable = text_printable(bytes);

	return printable ? json_string(printable) : NULL;
}

json_t *json_of_bytes(const char *bytes)
{
	return json_string(bytes) ?: json_of_printable(bytes);
}

json_t *json_of_notes(const struct notes *notes)
{
	json_t *array = json_array();

	vector_for_each(line, &notes->lines)
		if (json_array_append_new(array, json_of_printable(*line))) {
			json_decref(array);
			return NULL;
		}
	return array;
}

json_t *json_of_totals(const struct totals *totals, const struct totals *baseline)
{
	const struct totals *from = baseline ?: &(struct totals){ 0 };

#define MEMBER(name) #name, json_of_number(totals->name) - json_of_number(from->name)
	return json_pack("{sI sI sI sI sI sI sI sI}", MEMBER(allocations), MEMBER(frees),
			 MEMBER(failed), MEMBER(temporary), MEMBER(bytes), MEMBER(peak_bytes),
			 MEMBER(unfreed_bytes), MEMBER(unfreed_blocks));
#undef MEMBER
}

json_t *json_of_gist(const struct findings *findings)
{
	const struct replay *replay = findings->replay;
	struct totals totals = replay_totals(replay);

	return json_pack("{so sb sb sI so}", "heap", json_of_printable(replay_heap_name(replay)),
			 "complete", replay_is_complete(replay), "estimate",
			 findings_are_estimates(findings), "duration_ns",
			 json_of_number(replay_elapsed_ns(replay)), "totals",
			 json_of_totals(&totals, NULL));
}

int json_write_embeddable(FILE *out, json_t *value)
{
	CLEANUP(free) char *text = json_dumps(value, STYLE);

	json_decref(value);
	for (char *rest = text; rest;) {
		fputs(strsep(&rest, "<"), out);
		fputs(rest ? "\\u003c" : "", out);
	}
	return text ? 0 : -ENOMEM;
}
