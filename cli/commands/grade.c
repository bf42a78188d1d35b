#include "../checks/criteria.h"
#include "../checks/findings.h"
#include "../client/interrupt.h"
#include "../table.h"

static int64_t least_score;

/* What cannot be told earns nothing, so that a weak key cannot raise the score. */
static int judge(struct evidence *evidence, cJSON *findings, int *ret_unknown)
{
    int score = 0;
    for (const struct criterion *criterion = criteria; criterion->name; criterion++) {
        struct error note = {0};
        int r = criterion->judge(evidence, &note);
        enum verdict verdict = r < 0 ? VERDICT_UNKNOWN : r ? VERDICT_PASS : VERDICT_FAIL;
        cJSON *finding = finding_add(findings, criterion->name, verdict, "%s", note.message);
        json_add_text(finding, "area", criterion->area);
        json_add_int(finding, "weight", criterion->weight);
        json_add_text(finding, "fix", r == 0 ? criterion->fix : NULL);
        score += r > 0 ? criterion->weight : 0;
        *ret_unknown += r < 0 ? criterion->weight : 0;
    }
    return score;
}

static const char *letter_of(int score)
{
    return score >= 90 ? "A" : score >= 75 ? "B" : score >= 60 ? "C" : score >= 45 ? "D" : "F";
}

static int run(struct invocation *invocation, struct error *err)
{
    struct api_client *api = &invocation->api;
    cJSON *health = NULL;
    int r = interrupt_watch(err);
    if (r < 0 || (r = api_health(api, &health, err)) < 0)
        return r;
    if (api_call(api, "GET", "/auth/me", NULL, NULL, err) == -EACCES)
        return -EACCES;

    struct evidence evidence = {api, health};
    if (loan_create(&evidence.trial, api, NULL, &evidence.trial_error) < 0)
        evidence.trial = (struct loan){0};
    cJSON *report = json_new_object(api->arena);
    cJSON *findings = json_add_array(report, "checks");
    int unknown = 0, score = judge(&evidence, findings, &unknown);
    loan_end(&evidence.trial);
    if (interrupt_signal())
        return 0;

    json_add_int(report, "score", score);
    json_add_int(report, "unknown", unknown);
    json_add_text(report, "grade", letter_of(score));
    if (invocation->wants_json) {
        table_print_json(report);
    } else {
        findings_print(findings);
        printf("\nGrade %s: %d of 100 points.", letter_of(score), score);
        if (unknown)
            printf(" Checks worth %d more could not be made.", unknown);
        puts("");
    }
    return score < least_score;
}

const struct command command_grade = {
    .name = "grade",
    .summary = "Score a deployment's security and readiness",
    .kind = COMMAND_CLIENT,
    .options = OPTIONS(
        {"--min-score", "N", OPTION_INT, &least_score, "Exit with 1 below this, of 100", 0, 100}),
    .examples = "  emberpod grade\n"
                "  emberpod grade --min-score 75 --json\n",
    .run = run,
};
