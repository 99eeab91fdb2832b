// SPDX-License-Identifier: GPL-2.0
/* smbrdma-top: which connections are busy, and which are held up. */
#include <err.h>
#include <libsmartcols.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ctl/lib/netlink.h"

#include "common/tool.h"
#include "top.skel.h"

#define CLEAR_SCREEN "\033[H\033[2J"
/* Screen lines that are not rows of the table */
#define OTHER_LINES 6

enum {
	SORT_BYTES,
	SORT_OPERATIONS,
	SORT_STALLED,
	SORT_CONNECTION,
	SORT_OLDEST,
	NR_SORTS
};

struct row {
	/* Each cause's total_nsec when the run and the interval began */
	__u64 run_origin[SMBRDMA_NR_STALLS], interval_origin[SMBRDMA_NR_STALLS];

	/* The remaining members are recomputed for each report. */
	const struct conn *conn;
	const struct conn_record *live; /* NULL if it ended, or is in another namespace */
	struct cell_value traffic[NR_TRAFFIC];
	__u64 stalled_nsec[SMBRDMA_NR_STALLS];
	unsigned int worst_cause;
};

static struct netlink *nl;
static unsigned int sort = SORT_BYTES;
static uint64_t max_rows;
static bool refreshing = true;

/* JSON uses the names of the module's counters, so that it can be compared with netlink's. */
static const struct {
	enum smbrdma_counter count, bytes;
} counters[NR_TRAFFIC] = {
	[TRAFFIC_SENT] = { SMBRDMA_COUNTER_MESSAGES_SENT, SMBRDMA_COUNTER_BYTES_SENT },
	[TRAFFIC_RECEIVED] = { SMBRDMA_COUNTER_MESSAGES_RECEIVED, SMBRDMA_COUNTER_BYTES_RECEIVED },
	[TRAFFIC_READ] = { SMBRDMA_COUNTER_RDMA_READS, SMBRDMA_COUNTER_RDMA_READ_BYTES },
	[TRAFFIC_WRITTEN] = { SMBRDMA_COUNTER_RDMA_WRITES, SMBRDMA_COUNTER_RDMA_WRITE_BYTES },
	[TRAFFIC_REGISTERED] = { SMBRDMA_COUNTER_REGISTRATIONS, SMBRDMA_COUNTER_REGISTERED_BYTES },
};

static const char doc[] =
	"Show SMB Direct connections by throughput, with their stalls and pending requests.\v"
	"Examples:\n"
	"  smbrdma-top                    refresh every second\n"
	"  smbrdma-top -s stalled         the most held up first\n"
	"  smbrdma-top -C -r 5 10         append the busiest five every 10 seconds\n"
	"  smbrdma-top --json 5 1         one sample of 5 seconds";

static const struct argp_option own_options[] = {
	{ "no-clear", 'C', NULL, 0, "Do not clear the screen", 0 },
	{ "rows", 'r', "COUNT", 0, "Show at most this many (default: what fits the screen)", 0 },
	{ "sort", 's', "KEY", 0, "bytes (the default), operations, stalled, oldest or connection",
	  0 },
	{}
};

static const char *sort_name(unsigned int key)
{
	static const char *const names[NR_SORTS] = { "bytes", "operations", "stalled", "connection",
						     "oldest" };

	return names[key];
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct error error;

	switch (key) {
	case 'C':
		refreshing = false;
		return 0;
	case 'r':
		if (count_parse(arg, &max_rows, &error) || !max_rows)
			argp_error(state, "--rows must be a number from 1, not \"%s\"",
				   escaped(arg));
		return 0;
	case 's':
		if (strchr(arg, ','))
			argp_error(state, "--sort takes one key, not \"%s\"", escaped(arg));
		sort = floor_log2(options_parse_list(state, arg, sort_name, NR_SORTS));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct row *row_of(struct conn *conn)
{
	return (struct row *)conn->data;
}

static void start(void)
{
	struct conn *conn;

	for (size_t i = 0; (conn = conns_at(i)); i++) {
		for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
			row_of(conn)->run_origin[cause] = conn->stalls[cause].total_nsec;
			row_of(conn)->interval_origin[cause] = conn->stalls[cause].total_nsec;
		}
	}
}

static void reset_row(struct conn *conn, const struct report *report)
{
	__u64 elapsed = report->ended - report->began;
	struct row *row = row_of(conn);

	row->conn = conn;
	row->live = NULL;
	row->worst_cause = 0;
	memset(row->traffic, 0, sizeof(row->traffic));
	for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
		__u64 origin = (report->summary ? row->run_origin : row->interval_origin)[cause];
		__u64 total = conn->stalls[cause].total_nsec;
		__u64 nsec = total > origin ? total - origin : 0;

		row->stalled_nsec[cause] = nsec < elapsed ? nsec : elapsed;
		row->interval_origin[cause] = total;
		if (row->stalled_nsec[cause] > row->stalled_nsec[row->worst_cause])
			row->worst_cause = cause;
	}
}

/* Keeps for the summary a connection that stalled but moved no data, and so has no cells. */
static void remember_stalled(void)
{
	struct conn *conn;

	for (size_t i = 0; (conn = conns_at(i)); i++) {
		for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++)
			conn->in_summary |= conn->stalls[cause].total_nsec > 0;
	}
}

static __u64 weight(const struct row *row, unsigned int key)
{
	__u64 sum = 0;

	if (key == SORT_STALLED)
		return row->stalled_nsec[row->worst_cause];
	if (key == SORT_OLDEST)
		return row->live ? row->live->oldest.nsec : 0;
	for (int kind = 0; key != SORT_CONNECTION && kind < NR_TRAFFIC; kind++)
		sum += key == SORT_BYTES ? row->traffic[kind].bytes : row->traffic[kind].count;
	return sum;
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = *(struct row *const *)first, *b = *(struct row *const *)second;

	if (weight(a, sort) != weight(b, sort))
		return weight(a, sort) > weight(b, sort) ? -1 : 1;
	return a->conn->info.id < b->conn->info.id ? -1 : 1;
}

/* Builds the sorted @rows, which point into @records, and returns how many there are. */
static size_t make_rows(const struct report *report, const struct conn_record *records,
			int nr_records, struct row ***rows)
{
	size_t nr_conns, nr_rows = 0;
	struct conn *conn;

	for (nr_conns = 0; (conn = conns_at(nr_conns)); nr_conns++)
		reset_row(conn, report);
	for (int i = 0; i < nr_records; i++) {
		if (!filter_matches(&options.filter, &records[i].info))
			continue;
		conn = conns_get(records[i].info.id);
		conn->info = records[i].info;
		row_of(conn)->conn = conn;
		row_of(conn)->live = &records[i];
	}
	for (size_t i = 0; i < report->tally->length; i++) {
		const struct cell *cell = &report->tally->cells[i];

		row_of(conns_get(cell->key.conn))->traffic[cell->key.kind] = cell->value;
	}

	*rows = checked(calloc(nr_conns + nr_records + 1, sizeof(**rows)));
	for (size_t i = 0; (conn = conns_at(i)); i++) {
		struct row *row = row_of(conn);

		if (row->live || weight(row, SORT_BYTES) || weight(row, SORT_STALLED))
			(*rows)[nr_rows++] = row;
	}
	qsort(*rows, nr_rows, sizeof(**rows), compare_rows);
	return nr_rows;
}

static void put_row(struct json_object *object, const struct row *row)
{
	const struct smbrdma_info *info = &row->conn->info;
	struct json_object *stalled;

	put_conn(object, info);
	json_set_text(object, "state",
		      row->live || row->conn->ended ? state_name(info->state) : NULL);
	for (int kind = 0; kind < NR_TRAFFIC; kind++) {
		json_set_number(object, counter_name(counters[kind].count),
				row->traffic[kind].count);
		json_set_number(object, counter_name(counters[kind].bytes),
				row->traffic[kind].bytes);
	}
	stalled = json_set(object, "stalled-nsec", json_new_object());
	for (int cause = 0; cause < SMBRDMA_NR_STALLS; cause++)
		json_set_number(stalled, stall_name(cause), row->stalled_nsec[cause]);
	if (!row->live)
		return;
	json_set_text(object, "owner", row->live->owner.name);
	json_set_number(object, "send-credits", info->send_credits);
	json_set_number(object, "receive-credits", info->receive_credits);
	json_set_number(object, "pending-requests", row->live->pending);
	json_set_number(object, "oldest-pending", row->live->oldest.nsec / NSEC_PER_MSEC);
}

__attribute__((format(printf, 3, 4))) static void set_cell(struct libscols_line *line,
							   size_t column, const char *format, ...)
{
	char text[ESCAPED_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (scols_line_set_data(line, column, text))
		errx(EXIT_FAILURE, "out of memory");
}

static void fill_line(struct libscols_line *line, const struct row *row, double seconds)
{
	const struct cell_value *sent = &row->traffic[TRAFFIC_SENT];
	const struct cell_value *received = &row->traffic[TRAFFIC_RECEIVED];
	const struct cell_value *read = &row->traffic[TRAFFIC_READ];
	const struct cell_value *written = &row->traffic[TRAFFIC_WRITTEN];
	const struct smbrdma_info *info = &row->conn->info;
	__u64 stalled = weight(row, SORT_STALLED);
	__u32 pending = row->live ? row->live->pending : 0;
	size_t column = 0;

	set_cell(line, column++, "%llu", info->id);
	set_cell(line, column++, "%s", address_text(&info->peer));
	if (row->live && row->live->owner.name[0])
		set_cell(line, column++, "%s", escaped(row->live->owner.name));
	else
		set_cell(line, column++, "%s", row->conn->ended ? "(ended)" : "-");
	set_cell(line, column++, "%s", bytes_text((sent->bytes + written->bytes) / seconds));
	set_cell(line, column++, "%s", bytes_text((received->bytes + read->bytes) / seconds));
	set_cell(line, column++, "%s",
		 bytes_text(row->traffic[TRAFFIC_REGISTERED].bytes / seconds));
	set_cell(line, column++, "%.0f", (sent->count + received->count) / seconds);
	set_cell(line, column++, "%.0f", (read->count + written->count) / seconds);
	if (row->live)
		set_cell(line, column++, "%u/%u", info->send_credits, info->receive_credits);
	else
		set_cell(line, column++, "-");
	set_cell(line, column++, "%.0f%%", 100 * stalled / (seconds * NSEC_PER_SEC));
	set_cell(line, column++, "%s", stalled ? stall_name(row->worst_cause) : "-");
	set_cell(line, column++, "%u", pending);
	set_cell(line, column, "%s", pending ? nsec_text(weight(row, SORT_OLDEST)) : "-");
}

static void print_table(struct row **rows, size_t nr_rows, double seconds)
{
	static const struct {
		const char *name;
		int flags;
	} columns[] = {
		{ "CONN", SCOLS_FL_RIGHT },
		{ "PEER", 0 },
		{ "OWNER", 0 },
		{ "OUT/s", SCOLS_FL_RIGHT },
		{ "IN/s", SCOLS_FL_RIGHT },
		{ "OFFER/s", SCOLS_FL_RIGHT },
		{ "MSG/s", SCOLS_FL_RIGHT },
		{ "RDMA/s", SCOLS_FL_RIGHT },
		{ "CREDITS", SCOLS_FL_RIGHT },
		{ "STALL", SCOLS_FL_RIGHT },
		{ "CAUSE", 0 },
		{ "PENDING", SCOLS_FL_RIGHT },
		{ "OLDEST", SCOLS_FL_RIGHT },
	};
	struct libscols_table *table = checked(scols_new_table());

	/* A narrow terminal wraps lines, rather than cutting numbers short. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, true);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		checked(scols_table_new_column(table, columns[i].name, 0, columns[i].flags));
	for (size_t i = 0; i < nr_rows; i++)
		fill_line(checked(scols_table_new_line(table, NULL)), rows[i], seconds);
	scols_print_table(table);
	scols_unref_table(table);
}

static size_t row_limit(const struct report *report)
{
	struct winsize screen;

	if (max_rows)
		return max_rows;
	if (refreshing && !report->summary && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) &&
	    screen.ws_row > OTHER_LINES)
		return screen.ws_row - OTHER_LINES;
	return SIZE_MAX;
}

static void clear_screen(const struct report *report)
{
	if (refreshing && !report->summary)
		fputs(CLEAR_SCREEN, stdout);
}

static void report(const struct report *report)
{
	struct conn_record *records;
	int nr_records = netlink_list_conns(nl, &records);
	size_t nr_rows, shown = row_limit(report);
	struct row **rows;

	if (nr_records < 0) {
		warnx("credits and idle connections are left out: %s", netlink_error(nl));
		nr_records = 0;
	}
	nr_rows = make_rows(report, records, nr_records, &rows);
	if (shown > nr_rows)
		shown = nr_rows;

	if (report->json) {
		struct json_object *conns = json_set(report->json, "connections", json_new_array());

		for (size_t i = 0; i < shown; i++)
			put_row(json_append(conns, json_new_object()), rows[i]);
		json_set_number(report->json, "not-shown", nr_rows - shown);
	} else if (nr_rows) {
		print_table(rows, shown, (double)(report->ended - report->began) / NSEC_PER_SEC);
		if (shown < nr_rows)
			printf("and %zu more\n", nr_rows - shown);
	} else {
		puts("No connections.");
	}
	free(rows);
	free(records);
}

static const struct tool tool = {
	.subject = "SMB Direct connections",
	.doc = doc,
	.options = own_options,
	.parse_option = parse_option,
	.default_interval_nsec = NSEC_PER_SEC,
	.conn_data_size = sizeof(struct row),
	.start = start,
	.tick = remember_stalled,
	.before_report = clear_screen,
	.report = report,
};

int main(int argc, char **argv)
{
	struct top_bpf *bpf;

	options_parse(&tool, argc, argv);
	refreshing = refreshing && !options.json && isatty(STDOUT_FILENO);
	nl = checked(netlink_open());
	bpf = top_bpf__open();
	if (!bpf)
		err(EXIT_FAILURE, "cannot open the BPF programs");
	bpf->rodata->filter = options.filter;
	session_run(&tool, bpf->skeleton);
	top_bpf__destroy(bpf);
	netlink_close(nl);
	return EXIT_SUCCESS;
}
