// SPDX-License-Identifier: GPL-2.0-only
/* Plans probes in the input, an ELF file, as the recorder does in each that a program maps. */
#include "fuzz.h"
#include "probe/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct definitions *definitions;
	struct error err = { 0 };

	REQUIRE(definitions || !definitions_new(&definitions, &err));

	CLEANUP(close) int fd = fuzz_file(data, size);
	CLEANUP(sightings_free) struct sightings *sightings = sightings_new(definitions);
	struct plan_options options = { .sightings = sightings };
	CLEANUP(plan_free) struct plan *plan = plan_new(definitions, &options);

	REQUIRE(plan_add_file(plan, fd, "/nonexistent/input.so", &err) >= 0 || err.message[0]);
	return 0;
}
