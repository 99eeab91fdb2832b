/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks, deadlines and test data. Helpers do not return failure: they end the
 * calling process, which the harness reports as a failed case. What they
 * allocate lasts as long as that process.
 */
#ifndef SELFTESTS_CHECK_H
#define SELFTESTS_CHECK_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define KIB 1024U
#define MIB (1024U * KIB)

/* How long to watch for something that must not happen */
#define QUIET_MSEC 200

#define die(...) die_at(__FILE__, __LINE__, __VA_ARGS__)

#define CHECK(condition) ((condition) ? (void)0 : die("not true: %s", #condition))
#define CHECK_EQ(seen, wanted) check_equal(__FILE__, __LINE__, #seen, seen, wanted)
/* Check calls that fail with -1 and errno. MUST() yields the result of the call. */
#define MUST(call) check_success(__FILE__, __LINE__, #call, call)
#define MUST_FAIL(call, error) check_failure(__FILE__, __LINE__, #call, call, error)

#define WAIT_UNTIL(condition)                                                          \
	for (int64_t end_ = now_msec() + patience_msec(); !(condition); sleep_msec(5)) \
		if (now_msec() > end_)                                                 \
	die("gave up waiting until %s", #condition)

void die_at(const char *file, int line, const char *format, ...)
	__attribute__((noreturn, format(printf, 3, 4)));
void check_equal(const char *file, int line, const char *what, long long seen, long long wanted);
long check_success(const char *file, int line, const char *call, long result);
void check_failure(const char *file, int line, const char *call, long result, int error);

int64_t now_msec(void);
void sleep_msec(int msec);
/* Interrupts this process's system calls with a signal every @msec; 0 stops that. */
void interrupt_every(int msec);
/* How long to wait for something that must happen: $SMBRDMA_PATIENCE seconds, or 30 */
int patience_msec(void);

void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For the files of sysfs, debugfs and the like */
unsigned long read_number(const char *path);
void write_number(const char *path, unsigned long number);
/* Forks a child that dies with its parent; it should end with _exit(0). */
pid_t fork_child(void);
void join_child(pid_t pid);
void kill_child(pid_t pid);

uint32_t random_below(uint64_t *state, uint32_t limit);
/* Returns zeroed, page-aligned memory. */
uint8_t *map_memory(size_t length);
void fill_pattern(void *data, size_t length, uint64_t seed);
uint8_t *new_pattern(size_t length, uint64_t seed);
void expect_bytes(const void *seen, const void *wanted, size_t length);
void expect_pattern(const void *seen, size_t length, uint64_t seed);
void expect_filled(const void *seen, size_t length, uint8_t byte);

#endif
