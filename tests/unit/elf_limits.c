// SPDX-License-Identifier: GPL-2.0-only
/* ELF files at, and just past, the limits that docs/limits.md gives for them. */
#include <dwarf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "elf/dependencies.h"
#include "elf/symbols.h"
#include "stack/expression.h"
#include "stack/function_name.h"
#include "stack_fixture.h"
#include "unit.h"
#include "util/buffer.h"
#include "util/file.h"
#include "util/text.h"

enum {
	TEXT = 0x10000, /* where a compiled library's code begins, in the file and in memory */
};

/* A library of nothing but headers and the names that it needs, of which the first is its loader.
 */
static void write_library(int fd, size_t segment_count, size_t first_needed, size_t needed_count)
{
	size_t dynamic_at = sizeof(Elf64_Ehdr) + segment_count * sizeof(Elf64_Phdr);
	size_t dynamic_size = (needed_count + 2) * sizeof(Elf64_Dyn);
	size_t names_at = dynamic_at + dynamic_size, name_size = sizeof("./00000");
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = segment_count,
	};
	const Elf64_Phdr segments[] = {
		{ .p_type = PT_LOAD, .p_filesz = names_at + needed_count * name_size },
		{ .p_type = PT_DYNAMIC, .p_offset = dynamic_at, .p_filesz = dynamic_size },
		{ .p_type = PT_INTERP, .p_offset = names_at, .p_filesz = name_size },
	};
	CLEANUP(buffer_fini) struct buffer file = { 0 };
	char name[32];

	buffer_append(&file, &header, sizeof(header));
	for (size_t i = 0; i < segment_count; i++)
		buffer_append(&file, &segments[i < 2 ? i : 2], sizeof(Elf64_Phdr));
	buffer_append(&file, &(Elf64_Dyn){ DT_STRTAB, { names_at } }, sizeof(Elf64_Dyn));
	for (size_t i = 0; i < needed_count; i++)
		buffer_append(&file, &(Elf64_Dyn){ DT_NEEDED, { i * name_size } },
			      sizeof(Elf64_Dyn));
	buffer_append(&file, &(Elf64_Dyn){ DT_NULL, { 0 } }, sizeof(Elf64_Dyn));
	for (size_t i = 0; i < needed_count; i++) {
		snprintf(name, sizeof(name), "./%05zu", first_needed + i);
		buffer_string(&file, name);
	}
	ck_assert_int_eq(file_write_all(fd, file.bytes.items, file.bytes.count), 0);
}

static struct elf_file *open_library(size_t segment_count, size_t needed_count)
{
	CLEANUP(close) int fd = memfd_create("library", 0);

	write_library(fd, segment_count, 0, needed_count);
	return elf_file_open(fd);
}

TEST(file_with_too_many_program_headers_is_passed_over)
{
	CLEANUP(elf_file_close) struct elf_file *at_limit = open_library(1024, 0);

	ck_assert_ptr_nonnull(at_limit);
	ck_assert_ptr_null(open_library(1025, 0));
}

TEST(dynamic_entries_past_the_limit_are_not_read)
{
	CLEANUP(elf_file_close) struct elf_file *file = open_library(2, 5000);

	/* The first entry is DT_STRTAB. */
	ck_assert_str_eq(elf_file_dynamic_string(file, DT_NEEDED, 4094), "./04094");
	ck_assert_ptr_null(elf_file_dynamic_string(file, DT_NEEDED, 4095));
}

static int count_visit(void *count, int fd, const char *path, struct error *err)
{
	(void)fd, (void)path, (void)err;
	++*(size_t *)count;
	return 0;
}

TEST(walk_through_dependencies_ends_at_the_limit)
{
	const size_t libraries = 4200;
	char folder[] = "/tmp/memprobe-test-XXXXXX", name[32];
	size_t visited = 0;
	struct error err;

	ck_assert(mkdtemp(folder) && chdir(folder) == 0);
	unsetenv("LD_PRELOAD");
	for (size_t i = 0; i < libraries; i++) {
		snprintf(name, sizeof(name), "%05zu", i);

		CLEANUP(close) int fd = creat(name, 0700);

		write_library(fd, 3, 2 * i + 1, 2);
	}
	ck_assert_int_eq(dependencies_walk("./00000", count_visit, &visited, &err), 0);
	for (size_t i = 0; i < libraries; i++) {
		snprintf(name, sizeof(name), "%05zu", i);
		unlink(name);
	}
	rmdir(folder);
	ck_assert_uint_eq(visited, 4096);
}

/* Compiles what `write_source` prints into a library, and opens that. */
static int compile(void (*write_source)(FILE *out, int count), int count)
{
	char path[] = "/tmp/memprobe-test-XXXXXX", command[256];

	close(mkstemp(path));
	snprintf(command, sizeof(command),
		 "cc -g -shared -nostdlib -xc - -Wl,-z,separate-code,-z,max-page-size=%d -o %s",
		 TEXT, path);

	FILE *compiler = popen(command, "w");

	write_source(compiler, count);
	ck_assert_int_eq(pclose(compiler), 0);

	int fd = file_open_regular(path);

	unlink(path);
	return fd;
}

static void write_long_name(FILE *out, int length)
{
	fprintf(out, "void f%0*d(void) {}\n", length - 1, 0);
}

static size_t symbols_with_name_of(int length)
{
	CLEANUP(close) int fd = compile(write_long_name, length);
	CLEANUP(elf_file_close) struct elf_file *file = elf_file_open(fd);
	CLEANUP(symbols_fini) struct symbols symbols = { 0 };

	ck_assert_int_eq(symbols_read(&symbols, file->arch, file->mapped->elf), 0);
	return symbols.list.count;
}

TEST(symbol_with_too_long_a_name_is_no_allocator)
{
	ck_assert_uint_gt(symbols_with_name_of(4095), 0);
	ck_assert_uint_eq(symbols_with_name_of(4096), 0);
}

TEST(long_name_of_a_frame_is_cut_and_marked)
{
	static char symbol[20000];
	struct function_name name;

	memset(symbol, 'f', 4095);
	function_name_from_symbol(&name, symbol);
	ck_assert_str_eq(name.text, symbol);
	memset(symbol, 'f', sizeof(symbol) - 1);
	function_name_from_symbol(&name, symbol);
	ck_assert_uint_eq(strlen(name.text), 4095);
	ck_assert(text_ends_with(name.text, "f..."));
}

/* `f` calls `inner`, which is inlined, from within that many blocks. */
static void write_nested_blocks(FILE *out, int depth)
{
	fputs("static inline __attribute__((always_inline)) void inner(void)\n"
	      "{ __asm__(\"nop\"); }\n"
	      "void f(void) {\n",
	      out);
	for (int i = 0; i < depth; i++)
		fputs("{ int unused;\n", out);
	fputs("inner();\n", out);
	for (int i = 0; i <= depth; i++)
		fputs("}\n", out);
}

static bool shows_call_within(int blocks)
{
	CLEANUP(close) int fd = compile(write_nested_blocks, blocks);
	CLEANUP(stack_fixture_fini) struct stack_fixture fixture = stack_fixture_new(0);
	bool shown = false;

	address_space_map(fixture.space, TEXT, 4096, TEXT,
			  image_cache_get(fixture.cache, fd, "/library", 0));
	ck_assert_str_eq(stack_fixture_function(&fixture, stack_fixture_locate(&fixture, TEXT)),
			 "f");
	for (uint64_t address = TEXT; address < TEXT + 32; address++)
		shown |= stack_fixture_locate(&fixture, address)->frame_count > 1;
	return shown;
}

TEST(call_in_too_deep_a_scope_is_not_shown)
{
	/* The function and the call are scopes too. */
	ck_assert(shows_call_within(510));
	ck_assert(!shows_call_within(511));
}

/* One literal, and after it `count` less one of the other operation. */
static bool evaluates(uint8_t atom, size_t count)
{
	static Dwarf_Op operations[2000];
	const struct expression_inputs inputs = { .arch = &arch_x86_64 };
	uint64_t result;

	for (size_t i = 0; i < count; i++)
		operations[i] = (Dwarf_Op){ .atom = i ? atom : DW_OP_lit1, .offset = i };
	return expression_evaluate(operations, count, &inputs, &result) && result == 1;
}

TEST(expression_with_too_many_steps_or_operands_fails)
{
	ck_assert(evaluates(DW_OP_nop, 1024));
	ck_assert(!evaluates(DW_OP_nop, 1025));
	ck_assert(evaluates(DW_OP_dup, 32));
	ck_assert(!evaluates(DW_OP_dup, 33));
}

TEST(expression_that_loops_fails)
{
	const Dwarf_Op operations[] = {
		{ .atom = DW_OP_lit1, .offset = 0 },
		{ .atom = DW_OP_skip, .number = (uint64_t)-3, .offset = 1 },
	};
	uint64_t result;

	ck_assert(!expression_evaluate(
		operations, 2, &(struct expression_inputs){ .arch = &arch_x86_64 }, &result));
}
