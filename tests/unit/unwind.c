// SPDX-License-Identifier: GPL-2.0-only
/* Stops a real child, unwinds a copy of its stack, and has libdw unwind the child itself. */
#include <alloca.h>
#include <elf.h>
#include <elfutils/libdwfl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>

#include "../programs/traced.h"
#include "stack_fixture.h"
#include "unit.h"
#include "util/macros.h"
#include "util/units.h"

struct child {
	pid_t pid;
	struct stack_fixture fixture;
	Dwfl *oracle;
	struct registers registers;
	uint8_t stack[64 * KIB];
	size_t stack_size;
	struct unwound unwound;
	size_t oracle_depth;
	Dwarf_Addr oracle_pcs[STACK_MAX_DEPTH];
	bool oracle_exact[STACK_MAX_DEPTH];
	uint32_t oracle_locations[STACK_MAX_DEPTH];
};

static struct child child;

static void stop_here(void)
{
	raise(SIGSTOP);
}

/* Hands the child its own signals. Returns SIGSTOP, or SIGTRAP after a step. */
static int wait_for_stop(enum __ptrace_request resume)
{
	for (;;) {
		int status;

		ck_assert_int_eq(waitpid(child.pid, &status, 0), child.pid);
		ck_assert(WIFSTOPPED(status));
		if (WSTOPSIG(status) != SIGUSR1)
			return WSTOPSIG(status);
		ptrace(resume, child.pid, NULL, SIGUSR1);
	}
}

static void start_child(void (*body)(void))
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_linux_proc_find_elf,
						  .find_debuginfo = dwfl_build_id_find_debuginfo };

	child.pid = fork();
	if (!child.pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		body();
		_exit(0);
	}
	ck_assert_int_eq(wait_for_stop(PTRACE_CONT), SIGSTOP);
	ptrace(PTRACE_SETOPTIONS, child.pid, NULL, PTRACE_O_EXITKILL);
	child.fixture = stack_fixture_new(child.pid);
	child.oracle = dwfl_begin(&callbacks);
	ck_assert_int_eq(dwfl_linux_proc_report(child.oracle, child.pid), 0);
	ck_assert_int_eq(dwfl_report_end(child.oracle, NULL, NULL), 0);
	ck_assert_int_eq(dwfl_linux_proc_attach(child.oracle, child.pid, true), 0);
}

static void end_child(void)
{
	dwfl_end(child.oracle);
	stack_fixture_fini(&child.fixture);
	kill(child.pid, SIGKILL);
	waitpid(child.pid, NULL, 0);
}

static void copy_registers(void)
{
	uint64_t words[64];
	struct iovec set = { words, sizeof(words) };

	ck_assert_int_eq(ptrace(PTRACE_GETREGSET, child.pid, NT_PRSTATUS, &set), 0);
	if (arch_host() == &arch_x86_64) {
		/* Where struct user_regs_struct has each DWARF register. */
		static const int places[] = {
			10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0
		};

		for (int i = 0; i < 16; i++)
			child.registers.values[i] = words[places[i]];
		child.registers.known = REGISTER_RANGE(0, 15);
		child.registers.pc = words[16];
	} else {
		ck_assert_ptr_eq(arch_host(), &arch_aarch64);
		memcpy(child.registers.values, words, 32 * sizeof(*words));
		child.registers.known = REGISTER_RANGE(0, 31);
		child.registers.pc = words[32];
	}
}

static void unwind_copy(size_t size)
{
	ck_assert_int_eq(address_space_unwind(child.fixture.space, arch_host(), &child.registers,
					      cursor_over(child.stack, size), &child.unwound),
			 0);
}

static int take_oracle_frame(Dwfl_Frame *frame, void *context)
{
	size_t depth = child.oracle_depth;

	(void)context;
	if (depth == STACK_MAX_DEPTH ||
	    !dwfl_frame_pc(frame, &child.oracle_pcs[depth], &child.oracle_exact[depth]))
		return DWARF_CB_ABORT;
	child.oracle_depth++;
	return DWARF_CB_OK;
}

static void ask_oracle(void)
{
	bool interrupted = false;

	child.oracle_depth = 0;
	dwfl_getthread_frames(child.oracle, child.pid, take_oracle_frame, NULL);
	/* libdw calls both the interrupted code and the signal trampoline exact; we, the former. */
	for (size_t i = child.oracle_depth; i-- > 0;) {
		interrupted = child.oracle_exact[i] && !interrupted;
		address_space_locate(child.fixture.space, child.oracle_pcs[i] - (i && !interrupted),
				     &child.oracle_locations[i]);
	}
}

static void sample(void)
{
	copy_registers();

	struct iovec to = { child.stack, sizeof(child.stack) };
	struct iovec from = { (void *)child.registers.values[arch_host()->dwarf_sp], to.iov_len };
	ssize_t size = process_vm_readv(child.pid, &to, 1, &from, 1, 0);

	ck_assert_int_gt(size, 0);
	child.stack_size = size;
	unwind_copy(size);
	ask_oracle();
}

static const char *function_of(uint32_t location)
{
	return stack_fixture_function(&child.fixture,
				      &child.fixture.catalog->locations.items[location]);
}

static const char *last_function(void)
{
	return function_of(child.unwound.locations[child.unwound.depth - 1]);
}

static bool passes_through(const char *function)
{
	for (size_t i = 0; i < child.unwound.depth; i++)
		if (strcmp(function_of(child.unwound.locations[i]), function) == 0)
			return true;
	return false;
}

static void assert_agrees_so_far(void)
{
	for (size_t i = 0; i < MIN(child.unwound.depth, child.oracle_depth); i++)
		if (child.unwound.locations[i] != child.oracle_locations[i])
			ck_abort_msg("frame %zu is in %s, and for libdw in %s", i,
				     function_of(child.unwound.locations[i]),
				     function_of(child.oracle_locations[i]));
}

static void assert_whole(void)
{
	assert_agrees_so_far();
	ck_assert_msg(child.unwound.end == UNWIND_COMPLETE, "ends in %s, frame %zu of %zu",
		      last_function(), child.unwound.depth, child.oracle_depth);
	ck_assert_str_eq(last_function(), "_start");
}

static FRAME void recurse(int depth, void (*innermost)(void))
{
	if (depth)
		recurse(depth - 1, innermost);
	else
		innermost();
}

static FRAME void stop_deep(void)
{
	recurse(20, stop_here);
}

TEST(whole_stack_is_the_one_libdw_finds)
{
	start_child(stop_deep);
	sample();
	assert_whole();
	ck_assert_uint_eq(child.unwound.depth, child.oracle_depth);
	ck_assert(passes_through("stop_deep") && passes_through("main"));
	end_child();
}

TEST(every_shorter_copy_gives_a_marked_part_of_the_stack)
{
	start_child(stop_deep);
	sample();

	size_t whole_depth = child.unwound.depth;

	for (size_t size = 0; size < child.stack_size; size += 7) {
		unwind_copy(size);
		assert_agrees_so_far();
		ck_assert_int_eq(child.unwound.end, child.unwound.depth == whole_depth
							    ? UNWIND_COMPLETE
							    : UNWIND_TRUNCATED);
	}
	end_child();
}

static int compare_bytes(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

/* Both a dynamic size and a large alignment: gcc then finds the caller by an expression. */
static FRAME void realigned(size_t size)
{
	char aligned[64] __attribute__((aligned(64)));
	char *dynamic = alloca(size);

	snprintf(KEEP(&aligned[0]), sizeof(aligned), "%zu %s", size, "unsorted");
	memcpy(dynamic, aligned, 8);
	qsort(dynamic, 8, 1, compare_bytes);
}

static FRAME void busy_handler(int signal)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	realigned(signal + 32);
}

static FRAME void varied_work(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = busy_handler }, NULL);
	stop_here();
	raise(SIGUSR1);
	stop_here();
}

/* Prologues, epilogues, the PLT, the lazy binder, the vDSO and the return from a signal. */
TEST(every_instruction_unwinds_as_for_libdw)
{
	size_t steps = 0, whole = 0, in_handler = 0;

	start_child(varied_work);
	do {
		sample();
		assert_agrees_so_far();
		steps++;
		whole += child.unwound.end == UNWIND_COMPLETE && passes_through("varied_work");
		in_handler += passes_through("busy_handler");
		ptrace(PTRACE_SINGLESTEP, child.pid, NULL, NULL);
	} while (wait_for_stop(PTRACE_SINGLESTEP) == SIGTRAP && steps < 20000);
	ck_assert_uint_gt(in_handler, 500);
	/*
	 * gcc's tables lose the caller's frame pointer in the last two instructions of realigned(),
	 * which matters where the caller has one. aarch64's PLT has no tables at all.
	 */
	ck_assert_uint_ge(whole, arch_host() == &arch_x86_64 ? steps - 2 : steps * 9 / 10);
	end_child();
}

static FRAME void stop_under_large_frame(void)
{
	char large[128 * KIB];

	KEEP(&large[0]);
	stop_deep();
	KEEP(&large[0]);
}

TEST(frame_larger_than_the_copy_truncates)
{
	start_child(stop_under_large_frame);
	sample();
	assert_agrees_so_far();
	ck_assert_int_eq(child.unwound.end, UNWIND_TRUNCATED);
	ck_assert_str_eq(last_function(), "stop_under_large_frame");
	end_child();
}

static FRAME void stopping_handler(int signal)
{
	(void)signal;
	stop_here();
}

static char other_stack[256 * KIB];

static FRAME void stop_on_signal_stack(void)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = stopping_handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

TEST(handler_on_another_stack_truncates_at_the_interrupted_code)
{
	start_child(stop_on_signal_stack);
	sample();
	assert_agrees_so_far();
	ck_assert_int_eq(child.unwound.end, UNWIND_TRUNCATED);
	ck_assert(passes_through("stopping_handler") && !passes_through("stop_on_signal_stack"));
	end_child();
}

static FRAME void stop_in_coroutine(void)
{
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	makecontext(&context, stop_deep, 0);
	setcontext(&context);
}

TEST(coroutine_ends_where_it_began)
{
	start_child(stop_in_coroutine);
	sample();
	ck_assert_int_eq(child.unwound.end, UNWIND_COMPLETE);
	ck_assert_str_eq(function_of(child.unwound.locations[child.unwound.depth - 2]),
			 "stop_deep");
	end_child();
}

static FRAME void stop_too_deep(void)
{
	recurse(STACK_MAX_DEPTH, stop_here);
}

TEST(deepest_stack_is_cut_and_marked)
{
	start_child(stop_too_deep);
	sample();
	assert_agrees_so_far();
	ck_assert_int_eq(child.unwound.end, UNWIND_TRUNCATED);
	end_child();
}

TEST(return_to_the_uretprobe_trampoline_adds_no_frame)
{
	start_child(stop_deep);
	sample();

	/* The kernel's page for the trampoline takes the place of this program's code. */
	address_space_unmap(child.fixture.space, (uintptr_t)stop_deep, 128);
	unwind_copy(child.stack_size);
	ck_assert_int_eq(child.unwound.end, UNWIND_UNKNOWN_CODE);
	assert_agrees_so_far();
	ck_assert(!passes_through("stop_deep"));
	end_child();
}
