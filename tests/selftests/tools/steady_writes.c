// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: steady_writes run FILE
 *        steady_writes check FILE BLOCKS
 *
 * "run" appends numbered blocks past the cache, and reads an earlier one back after each. It
 * repeats a call that fails, but never writes a block again once that has succeeded. On SIGTERM it
 * prints the blocks written, the calls that failed, and the longest pause in milliseconds.
 * "check" fails unless the file has those blocks.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define BLOCK_SIZE (64 << 10)
#define WORDS (BLOCK_SIZE / sizeof(uint64_t))
/* Leaves emulated servers the time to do their other work. */
#define REST_USEC 50000

static uint64_t expected[WORDS] __attribute__((aligned(4096)));
static uint64_t actual[WORDS] __attribute__((aligned(4096)));
static long failures, longest_pause;

static long now_msec(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void expect_block(long number)
{
	for (size_t i = 0; i < WORDS; i++)
		expected[i] = (number * WORDS + i + 1) * 0x9e3779b97f4a7c15;
}

static void compare(long number, ssize_t size)
{
	if (size != BLOCK_SIZE || memcmp(expected, actual, BLOCK_SIZE))
		errx(1, "block %ld is wrong, or has only %zd bytes", number, size);
}

static ssize_t transfer(const char *path, long number, bool writing)
{
	static int fd = -1;
	long start = now_msec();
	ssize_t size;

	expect_block(number);
	for (;;) {
		if (fd < 0)
			fd = open(path, O_RDWR | O_CREAT | O_DIRECT, 0644);
		if (fd < 0)
			size = -1;
		else if (writing)
			size = pwrite(fd, expected, BLOCK_SIZE, number * BLOCK_SIZE);
		else
			size = pread(fd, actual, BLOCK_SIZE, number * BLOCK_SIZE);
		if (writing ? size == BLOCK_SIZE : size >= 0)
			break;
		warn("block %ld", number);
		failures++;
		close(fd);
		fd = -1;
		usleep(REST_USEC);
	}
	longest_pause = MAX(longest_pause, now_msec() - start);
	return size;
}

static void run(const char *path)
{
	sigset_t signals;
	long blocks = 0;

	/* The signal must not interrupt a request. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	do {
		long earlier = MAX(blocks - 1, 0);

		transfer(path, blocks++, true);
		compare(earlier, transfer(path, earlier, false));
	} while (sigtimedwait(&signals, NULL, &(struct timespec){ 0, REST_USEC * 1000L }) < 0);
	printf("%ld %ld %ld\n", blocks, failures, longest_pause);
}

static void check(const char *path, long blocks)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		err(1, "%s", path);
	for (long number = 0; number < blocks; number++) {
		expect_block(number);
		compare(number, read(fd, actual, BLOCK_SIZE));
	}
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "run"))
		run(argv[2]);
	else if (argc == 4 && !strcmp(argv[1], "check"))
		check(argv[2], strtol(argv[3], NULL, 10));
	else
		errx(2, "usage: steady_writes run FILE | check FILE BLOCKS");
	return 0;
}
