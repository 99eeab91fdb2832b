// SPDX-License-Identifier: GPL-2.0
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

extern const char __executable_start[], etext[];

static void print_callers(void)
{
	void *callers[12];
	int count = backtrace(callers, 12);

	fprintf(stderr, "#   callers: addr2line -ipe %s", program_invocation_short_name);
	for (int i = 1; i < count; i++) {
		const char *caller = callers[i];

		if (caller > __executable_start && caller < etext)
			fprintf(stderr, " %tx", caller - __executable_start - 1);
	}
	fputc('\n', stderr);
}

void die_at(const char *file, int line, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fprintf(stderr, "# %s:%d: %s\n", file, line, message);
	print_callers();
	_exit(EXIT_FAILURE);
}

void check_equal(const char *file, int line, const char *what, long long seen, long long wanted)
{
	if (seen != wanted)
		die_at(file, line, "%s is %lld, not %lld (errno %d)", what, seen, wanted, errno);
}

long check_success(const char *file, int line, const char *call, long result)
{
	if (result < 0)
		die_at(file, line, "%s failed with %s", call, strerrorname_np(errno));
	return result;
}

void check_failure(const char *file, int line, const char *call, long result, int error)
{
	if (result >= 0)
		die_at(file, line, "%s gave %ld, not %s", call, result, strerrorname_np(error));
	if (errno != error)
		die_at(file, line, "%s failed with %s, not %s", call, strerrorname_np(errno),
		       strerrorname_np(error));
}

int64_t now_msec(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

void sleep_msec(int msec)
{
	usleep(msec * 1000);
}

static void ignore_signal(int number)
{
}

void interrupt_every(int msec)
{
	struct timeval period = { msec / 1000, msec % 1000 * 1000L };

	MUST(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore_signal }, NULL));
	MUST(setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL));
}

int patience_msec(void)
{
	const char *seconds = getenv("SMBRDMA_PATIENCE");

	return (seconds ? (int)strtol(seconds, NULL, 10) : 30) * 1000;
}

void shell(const char *format, ...)
{
	char command[512];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (system(command))
		die("failed: %s", command);
}

unsigned long read_number(const char *path)
{
	int fd = MUST(open(path, O_RDONLY));
	char text[32] = "";

	MUST(read(fd, text, sizeof(text) - 1));
	close(fd);
	return strtoul(text, NULL, 0);
}

void write_number(const char *path, unsigned long number)
{
	int fd = MUST(open(path, O_WRONLY));

	MUST(dprintf(fd, "%lu", number));
	close(fd);
}

pid_t fork_child(void)
{
	pid_t pid = MUST(fork());

	if (!pid)
		MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return pid;
}

void join_child(pid_t pid)
{
	int status;

	MUST(waitpid(pid, &status, 0));
	CHECK_EQ(status, 0);
}

void kill_child(pid_t pid)
{
	int status;

	MUST(kill(pid, SIGKILL));
	MUST(waitpid(pid, &status, 0));
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static uint64_t random_word(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state ^ *state >> 32;
}

uint32_t random_below(uint64_t *state, uint32_t limit)
{
	return (random_word(state) >> 32) % limit;
}

uint8_t *map_memory(size_t length)
{
	void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

void fill_pattern(void *data, size_t length, uint64_t seed)
{
	uint8_t *next = data;
	uint64_t word;

	for (; length >= sizeof(word); length -= sizeof(word), next += sizeof(word)) {
		word = random_word(&seed);
		memcpy(next, &word, sizeof(word));
	}
	word = random_word(&seed);
	memcpy(next, &word, length);
}

uint8_t *new_pattern(size_t length, uint64_t seed)
{
	uint8_t *data = malloc(length + 1);

	CHECK(data);
	fill_pattern(data, length, seed);
	return data;
}

void expect_bytes(const void *seen, const void *wanted, size_t length)
{
	const uint8_t *a = seen, *b = wanted;
	size_t i = 0;

	if (!memcmp(a, b, length))
		return;
	while (i < length - 1 && a[i] == b[i])
		i++;
	die("byte %zu of %zu is %#x, not %#x", i, length, a[i], b[i]);
}

void expect_pattern(const void *seen, size_t length, uint64_t seed)
{
	uint8_t *wanted = new_pattern(length, seed);

	expect_bytes(seen, wanted, length);
	free(wanted);
}

void expect_filled(const void *seen, size_t length, uint8_t byte)
{
	const uint8_t *data = seen;

	for (size_t i = 0; i < length; i++)
		if (data[i] != byte)
			die("byte %zu of %zu is %#x, not %#x", i, length, data[i], byte);
}
