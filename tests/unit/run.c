// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "unit.h"
#include "util/hash.h"
#include "util/text.h"

enum {
	TIMEOUT_SECONDS = 120
};

static SRunner *runner;

void unit_register(const char *file, const TTest *const *test)
{
	static const char *current_file;
	static TCase *current_case;

	if (!runner)
		runner = srunner_create(NULL);
	if (!current_file || strcmp(file, current_file) != 0) {
		/* Check keeps the name, so it is static rather than freed. */
		static char names[256][64];
		static size_t used;
		char *name = names[used++];
		const char *file_name = text_file_name(file);

		memcpy(name, file_name, strcspn(file_name, "."));

		Suite *suite = suite_create(name);

		current_file = file;
		current_case = tcase_create(name);
		tcase_set_timeout(current_case, TIMEOUT_SECONDS);
		suite_add_tcase(suite, current_case);
		srunner_add_suite(runner, suite);
	}
	tcase_add_test(current_case, *test);
}

uint64_t unit_random(void)
{
	static uint64_t counter;

	return hash_mix(++counter);
}

int main(void)
{
	if (!runner)
		return EXIT_FAILURE;
	srunner_run_all(runner, CK_ENV);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
