#include "findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "../safe_text.h"
#include "common/text.h"

static const char *const verdict_names[] = {"pass", "warn", "fail", "unknown"};

cJSON *finding_add(cJSON *findings, const char *check, enum verdict verdict, const char *format,
                   ...)
{
    char detail[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    utf8_mend(detail);
    cJSON *finding = json_append_object(findings);
    json_add_text(finding, "check", check);
    json_add_text(finding, "result", verdict_names[verdict]);
    json_add_text(finding, "detail", detail);
    return finding;
}

static bool has_verdict(const cJSON *finding, enum verdict verdict)
{
    return streq(json_get_text(finding, "result", ""), verdict_names[verdict]);
}

void findings_print(const cJSON *findings)
{
    cleanup_arena struct arena arena = {0};
    const cJSON *finding;
    cJSON_ArrayForEach(finding, findings) {
        const char *result =
            has_verdict(finding, VERDICT_FAIL) ? "FAIL" : json_get_text(finding, "result", "");
        int indent = printf("%-8s%-15s", result, json_get_text(finding, "check", ""));
        const char *fix = json_get_text(finding, "fix", NULL);
        char *rest =
            arena_printf(&arena, "%s%s%s", safe_lines(&arena, json_get_text(finding, "detail", "")),
                         fix ? "\nFix: " : "", fix ?: "");
        for (int margin = 0; rest; margin = indent)
            printf("%*s%s\n", margin, "", strsep(&rest, "\n"));
    }
}

bool findings_have(const cJSON *findings, enum verdict verdict)
{
    const cJSON *finding;
    cJSON_ArrayForEach(finding, findings)
        if (has_verdict(finding, verdict))
            return true;
    return false;
}
