// SPDX-License-Identifier: GPL-2.0-only
#include "flow_sample.h"

#include <inttypes.h>

#include "unit.h"
#include "util/cleanup.h"
#include "util/macros.h"

static char answer[1024];

static bool read_bytes(void *context, uint64_t address, struct cursor *bytes)
{
	const struct sample *sample = context;

	*bytes = sample->code;
	return cursor_skip(bytes, address - SAMPLE_START);
}

static bool read_bounds(void *context, uint64_t address, uint64_t *start, uint64_t *end)
{
	const struct sample *sample = context;

	for (size_t i = 0; i < ARRAY_SIZE(sample->ends); i++) {
		*start = i ? sample->ends[i - 1] : SAMPLE_START;
		*end = sample->ends[i];
		if (address >= *start && address < *end)
			return true;
	}
	return false;
}

static bool read_link(void *context, uint64_t slot, struct code_link *link)
{
	const struct sample *sample = context;

	*link = sample->link;
	return slot == SAMPLE_GOT && link->name;
}

struct code_reader sample_reader(const struct sample *sample)
{
	return (struct code_reader){ sample->arch, (void *)sample, read_bytes,
				     read_bounds,  read_link,	   SAMPLE_GOT };
}

const char *sample_entry(const struct sample *sample, enum entry_use use)
{
	CLEANUP(fclose) FILE *out = fmemopen(answer, sizeof(answer), "w");
	struct code_reader reader = sample_reader(sample);
	struct entry_request request = { .arguments = { place_of_argument(sample->arch, 0) },
					 .skip_null = use == AS_RELEASE,
					 .keep_frame = use == UNDER_URETPROBE };
	struct entry_site site;

	ck_assert_int_eq(flow_find_entry(&reader, SAMPLE_START, &request, &site), 0);
	fprintf(out, "%" PRIx64 "=%s", site.address,
		place_fetch(sample->arch, site.arguments[0]).text);
	if (site.sp_adjustment)
		fprintf(out, " sp+%" PRId64, site.sp_adjustment);
	if (!site.emulated)
		fprintf(out, " (%s)", site.reason);
	return answer;
}

static const char *describe(const struct sample *sample, struct flow_sites *found)
{
	CLEANUP(fclose) FILE *out = fmemopen(answer, sizeof(answer), "w");

	vector_for_each(site, &found->sites)
		fprintf(out, " %" PRIx64 "=%s", site->address,
			place_fetch(sample->arch, site->value).text);
	vector_for_each(call, &found->tail_calls)
		fprintf(out, " %s %s", call->followed ? "via" : "to", call->name);
	if (found->leaf)
		fprintf(out, " leaf");
	if (found->incomplete[0])
		fprintf(out, " (%s)", found->incomplete);
	return ftell(out) ? answer + 1 : "";
}

const char *sample_returns(const struct sample *sample)
{
	CLEANUP(flow_sites_fini) struct flow_sites found = { 0 };
	struct code_reader reader = sample_reader(sample);

	ck_assert_int_eq(flow_find_returns(&reader, SAMPLE_START, &found), 0);
	return describe(sample, &found);
}

const char *sample_stores(const struct sample *sample)
{
	CLEANUP(flow_sites_fini) struct flow_sites found = { 0 };
	struct code_reader reader = sample_reader(sample);
	struct place pointer = place_of_argument(sample->arch, 0);

	ck_assert_int_eq(flow_find_stores(&reader, SAMPLE_START, pointer, &found), 0);
	found.leaf = false;
	return describe(sample, &found);
}

const char *sample_callees(const struct sample *sample)
{
	CLEANUP(flow_callees_fini) struct flow_callees found = { 0 };
	CLEANUP(fclose) FILE *out = fmemopen(answer, sizeof(answer), "w");
	struct code_reader reader = sample_reader(sample);

	ck_assert_int_eq(flow_find_callees(&reader, SAMPLE_START, &found), 0);
	vector_for_each(link, &found.links)
		fprintf(out, " %s@%" PRIx64, link->name ? link->name : "", link->address);
	return found.links.count ? answer + 1 : "";
}
