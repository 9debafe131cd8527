#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "check/check.h"
#include "kernel/platform.h"
#include "kernel/sysctl.h"
#include <inttypes.h>

enum {
    ID_COLUMN = 38,
    FACT_COUNT = 6
};

static const char *const status_names[] = {"skip", "pass", "fail"};

/* What the verdicts depend on. */
struct facts {
    struct platform platform;
    char paranoid[24];
    char uid[16];
    struct {
        const char *name;
        const char *value;
    } all[FACT_COUNT];
};

static void gather_facts(struct facts *facts)
{
    *facts = (struct facts){.paranoid = "none",
                            .all = {{"kernel", facts->platform.system.release},
                                    {"architecture", facts->platform.system.machine},
                                    {"cpu", facts->platform.cpu},
                                    {"hypervisor", facts->platform.hypervisor},
                                    {"paranoid", facts->paranoid},
                                    {"uid", facts->uid}}};
    platform_describe(&facts->platform);
    long paranoid = sysctl_number("kernel/perf_event_paranoid", INT32_MIN);
    if (paranoid != INT32_MIN)
        snprintf(facts->paranoid, sizeof facts->paranoid, "%ld", paranoid);
    snprintf(facts->uid, sizeof facts->uid, "%u", geteuid());
}

struct detail {
    char text[CHECK_DETAIL_SIZE + 96];
};

/* Leads with the tally if the runs disagreed. */
static struct detail detail_of(const struct check_result *result)
{
    const uint64_t *runs = result->runs;
    struct detail detail;
    if (runs[result->status] == runs[CHECK_PASS] + runs[CHECK_FAIL] + runs[CHECK_SKIP])
        snprintf(detail.text, sizeof detail.text, "%s", result->detail);
    else
        snprintf(detail.text, sizeof detail.text,
                 "unsteady (%" PRIu64 " passed, %" PRIu64 " failed, %" PRIu64 " skipped)%s%s",
                 runs[CHECK_PASS], runs[CHECK_FAIL], runs[CHECK_SKIP], *result->detail ? ": " : "",
                 result->detail);
    return detail;
}

size_t check_count(const struct check_results *results, enum check_status status)
{
    size_t count = 0;
    vector_for_each(result, &results->list)
        count += result->status == status;
    return count;
}

static void print_line(FILE *out, const char *lead, const char *text)
{
    fputs(lead, out);
    text_print(out, text);
    fputc('\n', out);
}

static void print_facts(FILE *out, const char *lead, const struct facts *facts)
{
    for (size_t i = 0; i < FACT_COUNT; i++) {
        fprintf(out, "%s%s", lead, facts->all[i].name);
        print_line(out, ": ", facts->all[i].value);
    }
}

static void print_text(FILE *out, const struct check_results *results, const struct facts *facts,
                       bool colour)
{
    static const char *const plain[] = {"skip", "pass", "FAIL"};
    static const char *const coloured[] = {"\033[33mskip\033[m", "\033[32mpass\033[m",
                                           "\033[1;31mFAIL\033[m"};
    print_facts(out, "", facts);
    fputc('\n', out);
    /* Failures come last, where they stay on the screen. */
    for (int failures = 0; failures < 2; failures++) {
        vector_for_each(result, &results->list) {
            if ((result->status == CHECK_FAIL) != failures)
                continue;
            struct detail detail = detail_of(result);
            fprintf(out, "%s  %-*s", (colour ? coloured : plain)[result->status],
                    *detail.text ? ID_COLUMN : 0, result->check->id);
            print_line(out, *detail.text ? " " : "", detail.text);
            if (failures)
                print_line(out, "      rule: ", result->check->rule);
        }
    }
    fprintf(out, "\n%zu passed, %zu failed, %zu skipped\n", check_count(results, CHECK_PASS),
            check_count(results, CHECK_FAIL), check_count(results, CHECK_SKIP));
}

static struct pevkit_error *print_json(FILE *out, const struct check_results *results,
                                       const struct facts *facts)
{
    json_auto_t *document = json_object();
    json_auto_t *checks = json_array();
    for (size_t i = 0; i < FACT_COUNT; i++)
        TRY_ALLOC(
            !json_object_set_new(document, facts->all[i].name, json_text(facts->all[i].value)));
    vector_for_each(result, &results->list)
        TRY(json_push(checks,
                      json_pack("{ss ss so ss so s{so so so}}", "id", result->check->id, "status",
                                status_names[result->status], "detail",
                                json_text(detail_of(result).text), "rule", result->check->rule,
                                "elapsed_ns", json_count(result->elapsed_ns), "runs", "pass",
                                json_count(result->runs[CHECK_PASS]), "fail",
                                json_count(result->runs[CHECK_FAIL]), "skip",
                                json_count(result->runs[CHECK_SKIP]))));
    TRY_ALLOC(!json_object_set(document, "checks", checks));
    return json_print(out, TAKE(document));
}

static void print_tap(FILE *out, const struct check_results *results, const struct facts *facts)
{
    fprintf(out, "TAP version 13\n1..%zu\n", results->list.count);
    print_facts(out, "# ", facts);
    vector_for_each(result, &results->list) {
        struct detail detail = detail_of(result);
        fprintf(out, "%s %td - %s", result->status == CHECK_FAIL ? "not ok" : "ok",
                result - results->list.items + 1, result->check->id);
        if (*detail.text)
            print_line(out, result->status == CHECK_SKIP ? " # SKIP " : "\n# ", detail.text);
        else
            fputc('\n', out);
        if (result->status == CHECK_FAIL)
            print_line(out, "# rule: ", result->check->rule);
    }
}

static void print_xml(FILE *out, const char *before, const char *text, const char *after)
{
    AUTO(buffer) struct buffer printable = {0};
    text_append_escaped(&printable, text);
    fputs(before, out);
    for (const char *letter = buffer_text(&printable); *letter; letter++)
        fprintf(out, strchr("<>&\"", *letter) ? "&#%d;" : "%c", *letter);
    fputs(after, out);
}

static void print_test_case(FILE *out, const struct check_result *result)
{
    const char *id = result->check->id;
    struct detail detail = detail_of(result);
    fprintf(out, "    <testcase classname=\"%.*s\" name=\"%s\" time=\"%.3f\">",
            (int)strcspn(id, "."), id, id, (double)result->elapsed_ns / NS_PER_SECOND);
    if (result->status == CHECK_FAIL) {
        print_xml(out, "<failure message=\"", detail.text, "\">");
        print_xml(out, "", result->check->rule, "</failure>");
    } else if (result->status == CHECK_SKIP) {
        print_xml(out, "<skipped message=\"", detail.text, "\"/>");
    } else if (*detail.text) {
        print_xml(out, "<system-out>", detail.text, "</system-out>");
    }
    fputs("</testcase>\n", out);
}

static void print_junit(FILE *out, const struct check_results *results, const struct facts *facts)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"pevkit check\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
            "skipped=\"%zu\">\n    <properties>\n",
            results->list.count, check_count(results, CHECK_FAIL),
            check_count(results, CHECK_SKIP));
    for (size_t i = 0; i < FACT_COUNT; i++) {
        fprintf(out, "      <property name=\"%s\"", facts->all[i].name);
        print_xml(out, " value=\"", facts->all[i].value, "\"/>\n");
    }
    fputs("    </properties>\n", out);
    vector_for_each(result, &results->list)
        print_test_case(out, result);
    fputs("  </testsuite>\n</testsuites>\n", out);
}

struct pevkit_error *check_print_results(FILE *out, const struct check_results *results,
                                         enum check_format format, bool colour)
{
    struct facts facts;
    gather_facts(&facts);
    if (format == CHECK_FORMAT_JSON)
        return print_json(out, results, &facts);
    if (format == CHECK_FORMAT_TAP)
        print_tap(out, results, &facts);
    else if (format == CHECK_FORMAT_JUNIT)
        print_junit(out, results, &facts);
    else
        print_text(out, results, &facts, colour);
    return NULL;
}

struct pevkit_error *check_print_list(FILE *out, const struct check_results *results,
                                      enum check_format format)
{
    if (format == CHECK_FORMAT_TEXT) {
        vector_for_each(result, &results->list)
            fprintf(out, "%-*s %s\n", ID_COLUMN, result->check->id, result->check->rule);
        return NULL;
    }
    json_auto_t *checks = json_array();
    vector_for_each(result, &results->list)
        TRY(json_push(checks,
                      json_pack("{ss ss}", "id", result->check->id, "rule", result->check->rule)));
    return json_print(out, json_pack("{sO}", "checks", checks));
}
