// SPDX-License-Identifier: GPL-2.0-only
#include "capture/memory/ledger_survey.h"

#include <fcntl.h>
#include <inttypes.h>

#include "util/macros.h"
#include "util/units.h"

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
/* Runtimes reserve terabytes, and pagemap has a word for every page of them. */
#define LONGEST_VOID_BYTES (4 * GIB)

enum {
	PAGES_PER_READ = 4096
};

struct survey {
	struct ledger *ledger;
	int pagemap;
};

static int add_old_pages(struct ledger *ledger, struct span run, struct error *err)
{
	struct piece overlap;

	/* A process that changes its mappings while they are listed can show some twice. */
	if (run.end == run.start ||
	    blocks_find_range(&ledger->held, run.start, run.end - run.start, &overlap))
		return 0;
	return ledger_add(ledger, 0, run.start, (struct block){ .size = run.end - run.start }, 0,
			  err);
}

static int survey_pages(const struct survey *survey, struct span span, struct error *err)
{
	const uint64_t page = page_bytes();
	uint64_t entries[PAGES_PER_READ], address = span.start;
	struct span run = { address, address };
	int result = 0;

	while (!result && address < span.end && address - run.end < LONGEST_VOID_BYTES) {
		size_t wanted = MIN((span.end - address) / page, (uint64_t)PAGES_PER_READ);
		ssize_t size = pread(survey->pagemap, entries, wanted * sizeof(*entries),
				     address / page * sizeof(*entries));

		if (size <= 0)
			break;
		for (size_t i = 0; !result && i < size / sizeof(*entries); i++, address += page) {
			if (!(entries[i] & (PAGE_PRESENT | PAGE_SWAPPED)))
				continue;
			if (address != run.end) {
				result = add_old_pages(survey->ledger, run, err);
				run.start = address;
			}
			run.end = address + page;
		}
	}
	return result ?: add_old_pages(survey->ledger, run, err);
}

static int survey_mapping(const struct survey *survey, char *line, struct error *err)
{
	struct span span;
	int name_at = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*s %*s %*s %n", &span.start, &span.end,
		   &name_at) != 2)
		return 0;
	if (!mapping_is_anonymous(line + name_at))
		return ledger_map(survey->ledger, span, true, err);
	if (strcmp(line + name_at, "[heap]") == 0)
		survey->ledger->program_break = span.end;
	return survey->pagemap < 0 ? 0 : survey_pages(survey, span, err);
}

int ledger_survey(struct ledger *ledger, uint32_t tid, bool with_pages, struct error *err)
{
	char maps_path[64], pagemap_path[64];

	snprintf(maps_path, sizeof(maps_path), "/proc/%u/maps", tid);
	snprintf(pagemap_path, sizeof(pagemap_path), "/proc/%u/pagemap", tid);

	CLEANUP(fclose) FILE *maps = fopen(maps_path, "re");
	CLEANUP(close) int pagemap = with_pages ? open(pagemap_path, O_RDONLY | O_CLOEXEC) : -1;
	CLEANUP(free) char *line = NULL;
	size_t capacity = 0;
	int result = 0;

	while (maps && !result && getline(&line, &capacity, maps) > 0)
		result = survey_mapping(&(struct survey){ ledger, pagemap }, line, err);
	return result;
}
