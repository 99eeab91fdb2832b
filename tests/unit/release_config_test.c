// SPDX-License-Identifier: GPL-2.0
// sources: ctl/config/*.c ctl/lib/*.c
/* Files of every released format keep their meaning; see docs/compatibility.md. */
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "config/config.h"
#include "lib/util.h"

#define FORMATS "tests/release/format-*/"
#define ARROW " => "

static void write_listener(FILE *out, const struct listener_config *listener)
{
	fprintf(out, "listener %s address=", listener->name);
	for (size_t i = 0; i < listener->address_count; i++)
		fprintf(out, "%s%s", i ? "," : "", address_text(&listener->addresses[i]));
	fprintf(out, " interface=%s device=%s port=%u allow=", listener->interface,
		listener->device, listener->port);
	for (size_t i = 0; i < listener->allow_count; i++)
		fprintf(out, "%s%s", i ? "," : "", network_text(&listener->allow[i]));
	fprintf(out, " forward=%s preserve=%d\n", address_text(&listener->forward),
		listener->preserve_address);
}

/* Frees @config. The caller frees the text, which is in the form of a .meaning file. */
static char *meaning_of(struct config *config)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	assert_non_null(out);
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		if (config->defaults.present[id])
			fprintf(out, "%s %" PRIu64 "\n", setting_specs[id].name,
				config->defaults.value[id]);
	for (size_t i = 0; i < config->listener_count; i++)
		write_listener(out, &config->listeners[i]);
	for (size_t i = 0; i < config->connector_count; i++)
		fprintf(out, "connector %s accept=%s server=%s\n", config->connectors[i].name,
			address_text(&config->connectors[i].accept),
			address_text(&config->connectors[i].server));
	fprintf(out, "metrics %s\n", address_text(&config->metrics));
	assert_int_equal(fclose(out), 0);
	config_free(config);
	return text;
}

static char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;

	if (!file || getdelim(&text, &size, '\0', file) <= 0)
		fail_msg("%s is missing or empty", path);
	fclose(file);
	return text;
}

static void expect_meaning(const char *source, struct config *config, const struct error *error,
			   const char *expected)
{
	size_t line = 0;
	char *found;

	if (!config) {
		fail_msg("no longer accepted: %s", error->text);
		return;
	}
	found = meaning_of(config);
	for (size_t i = 0; found[i] && found[i] == expected[i]; i++)
		if (found[i] == '\n')
			line = i + 1;
	if (strcmp(found, expected))
		fail_msg("%s meant \"%.*s\", and now means \"%.*s\"", source,
			 (int)strcspn(expected + line, "\n"), expected + line,
			 (int)strcspn(found + line, "\n"), found + line);
	free(found);
}

static void check_file(const char *path)
{
	char meaning[PATH_MAX], *expected;
	struct error error;

	snprintf(meaning, sizeof(meaning), "%.*s.meaning", (int)(strrchr(path, '.') - path), path);
	expected = read_text(meaning);
	expect_meaning(path, config_load(path, &error), &error, expected);
	free(expected);
}

static void check_value(char *line)
{
	char *arrow = strstr(line, ARROW), text[256], expected[256];
	struct error error;

	assert_non_null(arrow);
	*arrow = '\0';
	snprintf(text, sizeof(text), "[defaults]\n%s\n", line);
	snprintf(expected, sizeof(expected), "%.*s %s\nmetrics -\n", (int)strcspn(line, " "), line,
		 arrow + strlen(ARROW));
	expect_meaning(line, config_parse(line, text, strlen(text), &error), &error, expected);
}

static void check_values(const char *path)
{
	char *text = read_text(path), *rest = text, *line;

	while ((line = strtok_r(NULL, "\n", &rest)))
		if (*line != '#')
			check_value(line);
	free(text);
}

static void check_each(const char *pattern, void (*check)(const char *path))
{
	glob_t paths;

	if (glob(pattern, 0, NULL, &paths))
		fail_msg("nothing matches %s", pattern);
	for (size_t i = 0; i < paths.gl_pathc; i++)
		check(paths.gl_pathv[i]);
	globfree(&paths);
}

static void files_keep_their_meaning(void **state __always_unused)
{
	check_each(FORMATS "*.conf", check_file);
}

static void values_keep_their_meaning(void **state __always_unused)
{
	check_each(FORMATS "values.txt", check_values);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_keep_their_meaning),
		cmocka_unit_test(values_keep_their_meaning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
