// SPDX-License-Identifier: GPL-2.0-only
/* Files that no writer of this release makes: from a later one, malformed, or past a limit. */
#include "forgery.h"
#include "histories.h"
#include "store/catalog_codec.h"
#include "store/chunk.h"
#include "store/recording.h"
#include "unit.h"

struct content {
	const char *bytes;
	size_t size;
};

/* Sections spelled out as number, size and bytes, all in octal. */
#define CONTENT(text) ((struct content){ text, sizeof(text) - 1 })

#define RUN "\0\2\0\5"
#define ONE_LOCATION "\6\2\0\0\7\1\0\10\3\0\0\0"
#define ONE_EVENT(op) "\14\1" op "\15\1\0"

static int read_forgery(struct forgery *forgery, struct history *got, struct error *err)
{
	CLEANUP(close)
	int fd = history_file_of(forgery->file.bytes.items, forgery->file.bytes.count);

	buffer_fini(&forgery->file);
	return history_try_read(got, fd, err);
}

static int read_content(struct content content, struct history *got, struct error *err)
{
	struct forgery forgery = { 0 };

	forge_chunk(&forgery, content.bytes, content.size);
	return read_forgery(&forgery, got, err);
}

TEST(additions_of_a_later_release_are_skipped)
{
	CLEANUP(history_free) struct history *got = history_new();
	struct content content = CONTENT("\0\3\0\5\11" /* a third field of the run */
					 "\177\2ab" /* an unknown section */
					 "\14\3\0\0\210\15\3\1\2\3"
					 "\17\15\143\2\1\1" /* an unknown kind of event */
					 "\13\5\7\1\1\1\1" /* a loss with more fields */
					 "\0\100" /* a release with an unknown flag */
					 "\26\1\2"
					 "\1\3\1\0\11"); /* a third field of the end */
	struct error err = { 0 };

	ck_assert_msg(!read_content(content, got, &err), "%s", err.message);
	ck_assert(!got->catalog->run.cut_short);
	ck_assert_uint_eq(got->events.count, 2);
	ck_assert_int_eq(got->events.items[0].kind, EVENT_LOSS);
	ck_assert_uint_eq(got->events.items[0].amount, 7);
	ck_assert_uint_eq(got->events.items[0].time_ns, 3005);
	ck_assert_int_eq(got->events.items[1].kind, EVENT_RELEASE);
	ck_assert_uint_eq(got->events.items[1].block.address, 16);
	ck_assert_uint_eq(got->events.items[1].block.flags, 0);
	ck_assert_uint_eq(got->catalog->run.end_ns, 6005);
}

/* Pins down what the old file in tests/fixtures has no example of. */
TEST(a_carried_range_at_an_odd_address_reads_as_documented)
{
	CLEANUP(history_free) struct history *got = history_new();
	struct content content = CONTENT(RUN "\5\2\0\1\14\2\305\111\15\2\0\0\17\2\1\2"
					     "\20\1\0\22\2\12\4\24\1\6\26\1\12\27\1\7");
	struct error err = { 0 };

	ck_assert_msg(!read_content(content, got, &err), "%s", err.message);
	ck_assert_uint_eq(got->events.count, 2);

	const struct event *carried = &got->events.items[0], *release = &got->events.items[1];

	ck_assert(got->catalog->heaps.items[1].ranges);
	ck_assert(carried->block.heap == 1 && carried->block.flags == BLOCK_CARRIED);
	ck_assert(carried->block.address == 3 && carried->block.size == 10);
	ck_assert_uint_eq(carried->block.age_ns, 7000);
	ck_assert(release->kind == EVENT_RELEASE && release->block.heap == 1);
	ck_assert(release->block.address == 5 && release->block.size == 4);
}

/* Each case comes sound and spoilt, so that it is the spoilt value that gets it refused. */
TEST(wrong_content_under_a_right_checksum_is_refused)
{
#define CASE(before, sound, spoilt, after)                                        \
	{                                                                         \
#before #spoilt,                                                  \
		{                                                                 \
			CONTENT(before sound after), CONTENT(before spoilt after) \
		}                                                                 \
	}
	const struct {
		const char *name;
		struct content contents[2];
	} cases[] = {
		CASE("", RUN, "", "\3\2a\0"),
		CASE("\0\2", "\1", "\2", "\5"),
		CASE(RUN, "", RUN, ""),
		CASE(RUN "\3", "\2", "\3", "a\0"),
		CASE(RUN "\3\2a", "\0", "b", ""),
		CASE(RUN "\3\4a\0", "b", "a", "\0"),
		CASE(RUN "\2\1", "\1", "\2", ""),
		CASE(RUN "\4\4", "\1", "\2", "\0\0\10"),
		CASE(RUN "\4\4\1\0\0", "\4", "\5", ""),
		CASE(RUN "\4\4", "\1", "\0", "\0\0\0"),
		CASE(RUN "\5\2", "\0", "\1", "\0"),
		CASE(RUN "\6\2", "\0", "\1", "\0\7\1\0\10\3\0\0\0"),
		CASE(RUN "\6\2\0\0\7\1\0\10\3", "\2", "\4", "\0\0"),
		CASE(RUN ONE_LOCATION "\11\1\0\12\2\10\0\13\1", "\4", "\6", ""),
		CASE(RUN ONE_LOCATION "\11\1", "\0", "\1", "\12\2\10\0\13\1\4"),
		CASE(RUN "\14\1", "\10", "\12", "\15\1\0\26\1\0"),
		CASE(RUN "\14\1\10", "\15\1\0", "", "\26\1\0"),
		CASE(RUN "\14\1\10\15\10\377\377\377\377\377\377\377", "\37", "\40", "\26\1\0"),
		CASE(RUN "\14\2\10\10\15\20\377\377\377\377\377\377\377\20"
			 "\377\377\377\377\377\377\377",
		     "\1", "\20", "\26\2\0\0"),
		CASE(RUN ONE_EVENT("\2") "\20\1", "\0", "\10", ""),
		CASE(RUN ONE_EVENT("\1") "\20\1\0\23\1", "\6", "\7", ""),
		CASE(RUN ONE_EVENT("\210") "\26\1\0\17\2", "\0", "\1", "\0"),
		CASE(RUN ONE_EVENT("\0") "\17\2", "\5", "\0", "\0"),
		CASE(RUN ONE_EVENT("\0") "\17\3\2\1", "\0", "\1", ""),
		CASE(RUN ONE_EVENT("\0") "\17\5\3\3\0\0", "\2", "\3", ""),
		CASE(RUN ONE_EVENT("\0") "\17\3\6\1", "\1", "\2", ""),
		CASE(RUN ONE_EVENT("\0") "\17\6\10\4\0\0\0", "\0", "\1", ""),
		CASE(RUN ONE_EVENT("\0") "\17\3\12\1", "\2", "\3", ""),
		CASE(RUN ONE_EVENT("\0") "\17\3\14\1", "\1", "\2", ""),
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		CLEANUP(history_free) struct history *got = history_new();
		struct error err = { 0 };
		int ret = read_content(cases[i / 2].contents[i % 2], got, &err);

		ck_assert_msg(ret == (i % 2 ? -EBADMSG : 0), "%s: %d", cases[i / 2].name, ret);
		ck_assert(!ret || strstr(err.message, "malformed in the chunk at byte 16"));
	}
}

TEST(a_chunk_of_another_size_than_stated_is_refused)
{
	const uint32_t sizes[] = { 3, 5, CHUNK_MAX_SIZE + 1, UINT32_MAX };
	CLEANUP(buffer_fini) struct buffer stored = { 0 };

	buffer_append(&stored, "\x28\xb5\x2f\xfd\x00\x38\x20\0\0" RUN, 13);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		CLEANUP(history_free) struct history *got = history_new();
		struct forgery forgery = { 0 };
		struct error err;

		forge_stored(&forgery, &stored, sizes[i]);
		ck_assert_int_eq(read_forgery(&forgery, got, &err), -EBADMSG);
	}
}

TEST(a_missing_chunk_is_damage)
{
	CLEANUP(history_free) struct history *got = history_new();
	struct forgery forgery = { 0 };
	struct error err;

	forge_chunk(&forgery, RUN, 4);

	size_t size = forgery.file.bytes.count;

	forge_chunk(&forgery, "\3\2a\0", 4);
	forgery.file.bytes.count = size;
	forge_chunk(&forgery, "\1\2\5\0", 4);
	ck_assert_int_eq(read_forgery(&forgery, got, &err), 0);
	ck_assert(got->catalog->run.cut_short);
}

static void put_section(struct buffer *content, enum section section, const char *head,
			size_t head_size, size_t zeroes)
{
	buffer_varint(content, section);
	buffer_varint(content, head_size + zeroes);
	buffer_append(content, head, head_size);
	ck_assert_int_eq(vector_resize(&content->bytes, content->bytes.count + zeroes), 0);
}

static int read_stack_of_depth(size_t depth)
{
	CLEANUP(history_free) struct history *got = history_new();
	CLEANUP(buffer_fini) struct buffer content = { 0 };
	struct content opening = CONTENT(RUN ONE_LOCATION "\11\1\0\13\2\4\0");
	struct error err;

	/* The location twice by number, then as its own latest callee, then the end. */
	buffer_append(&content, opening.bytes, opening.size);
	put_section(&content, SECTION_CALLEE_RANKS, "\10\10", 2, depth - 1);
	content.bytes.items[content.bytes.count - 1] = 1;
	return read_content((struct content){ (char *)content.bytes.items, content.bytes.count },
			    got, &err);
}

TEST(a_stack_past_the_depth_limit_is_refused)
{
	ck_assert_int_eq(read_stack_of_depth(STACK_MAX_DEPTH), 0);
	ck_assert_int_eq(read_stack_of_depth(STACK_MAX_DEPTH + 1), -EBADMSG);
}

TEST(heaps_past_the_limit_are_refused)
{
	CLEANUP(history_free) struct history *got = history_new();
	struct forgery forgery = { 0 };
	struct error err;

	forge_chunk(&forgery, RUN, 4);
	for (unsigned int i = 0; i < HEAP_MAX_COUNT; i++) {
		unsigned int name = 2 + i;
		const char content[] = {
			SECTION_STRINGS, 3, 'a' + i / 16, 'a' + i % 16, 0,
			SECTION_HEAPS,	 3, name | 0x80,  name >> 7,	0,
		};

		forge_chunk(&forgery, content, sizeof(content));
	}
	ck_assert_int_eq(read_forgery(&forgery, got, &err), -EBADMSG);
	ck_assert_uint_eq(got->catalog->heaps.count, HEAP_MAX_COUNT);
}

/* Locations with many frames reach the limit soonest and in the least memory. */
TEST(the_writer_stops_where_the_reader_would_refuse_the_catalog)
{
	CLEANUP(history_free) struct history *written = history_new();
	CLEANUP(history_free) struct history *got = history_new();
	CLEANUP(close) int fd = history_file();
	CLEANUP(recording_writer_free)
	struct recording_writer *writer = recording_writer_new(fd, "test", written->catalog);
	struct location location = { .frame_count = 1 << 16 };
	struct error err = { 0 };

	ck_assert_int_eq(vector_resize(&written->catalog->frames, location.frame_count), 0);
	for (int i = 0; i < 600; i++)
		ck_assert_int_eq(vector_push(&written->catalog->locations, location), 0);
	ck_assert_int_eq(recording_writer_finish(writer, &err), -EOVERFLOW);
	ck_assert(strstr(err.message, "limit of 768") && strstr(err.remedy, "--split"));
	ck_assert_int_eq(history_try_read(got, fd, &err), 0);
	ck_assert(got->catalog->run.cut_short);
	ck_assert_uint_gt(got->catalog->locations.count, 500);
}

TEST(a_catalog_past_the_limit_is_refused)
{
	CLEANUP(history_free) struct history *got = history_new();
	CLEANUP(buffer_fini) struct buffer content = { 0 };
	struct forgery forgery = { 0 };
	struct error err = { 0 };

	put_section(&content, SECTION_COMMAND, "", 0, CHUNK_MAX_SIZE / 2);
	forge_chunk(&forgery, RUN, 4);
	for (int i = 0; i < 2; i++)
		forge_chunk(&forgery, content.bytes.items, content.bytes.count);
	ck_assert_int_eq(read_forgery(&forgery, got, &err), -EFBIG);
	ck_assert(strstr(err.message, "limit of 768") && strstr(err.remedy, "--split"));
}
