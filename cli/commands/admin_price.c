#include <inttypes.h>

#include "../admin/admin.h"
#include "common/text.h"
#include "store/price.h"

#define KEYS "dimension unit usd"
#define MICROS_PER_USD 1000000
#define MOST_DIGITS 6 /* on either side of the point */

static const char *given_usd;

static int print_prices(struct arena *arena, struct error *err)
{
    cJSON *prices = NULL;
    int r = price_list(arena, &prices, err);
    if (r < 0)
        return r;
    cJSON *price;
    cJSON_ArrayForEach(price, prices) {
        /* json_add_int() keeps a number as its text. */
        int64_t micros = strtoll(json_get(price, "price_micros")->valuestring, NULL, 10);
        json_add_text(price, "usd",
                      arena_printf(arena, "%" PRId64 ".%06" PRId64, micros / MICROS_PER_USD,
                                   micros % MICROS_PER_USD));
    }
    admin_print_list("prices", prices, KEYS);
    return 0;
}

static int run_list(struct invocation *invocation, struct error *err)
{
    return admin_begin(invocation, err) ?: print_prices(&invocation->arena, err);
}

const struct command command_admin_price_list = {
    .name = "admin price list",
    .summary = "List what usage costs",
    .options = (const struct option[]){ADMIN_OPTIONS},
    .examples = "  emberpod admin price list\n",
    .run = run_list,
};

/* By its digits, since a double would round. */
static int read_usd(struct arena *arena, int64_t *ret_micros, struct error *err)
{
    const char *text = admin_text(arena, given_usd) ?: "";
    const char *whole = after_prefix(text, "$") ?: text;
    size_t whole_size = strspn(whole, "0123456789");
    const char *fraction = whole + whole_size + (whole[whole_size] == '.');
    size_t fraction_size = strspn(fraction, "0123456789");
    if (!fraction[fraction_size] && whole_size + fraction_size > 0 && whole_size <= MOST_DIGITS &&
        fraction_size <= MOST_DIGITS &&
        text_to_int(arena_printf(arena, "%.*s%s%s", (int)whole_size, whole, fraction,
                                 &"000000"[fraction_size]),
                    ret_micros))
        return 0;
    return error_text(err, -EINVAL,
                      "--usd must be like 0.064, with up to %d digits on either side of the point, "
                      "not \"%s\"",
                      MOST_DIGITS, text);
}

static int run_set(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    char *dimension = text_lower(arena_strdup(arena, admin_operand(invocation)));
    int64_t micros = 0;
    int r = read_usd(arena, &micros, err) ?: admin_begin(invocation, err);
    if (r < 0)
        return r;

    cJSON *details = json_new_object(arena);
    json_add_text(details, "dimension", dimension);
    json_add_int(details, "price_micros", micros);
    struct journal journal = admin_journal("admin.price_set", NULL, details);
    r = price_set(dimension, micros, &journal, err);
    if (r == -ENOENT)
        return error_text(err, r, "there is no price of \"%s\"; see `emberpod admin price list`",
                          dimension);
    return r ?: print_prices(arena, err);
}

const struct command command_admin_price_set = {
    .name = "admin price set",
    .summary = "Change the price of cpu, memory, storage or egress",
    .operands = "DIMENSION",
    .has_one_operand = true,
    .options =
        (const struct option[]){
            {"--usd", "AMOUNT", OPTION_TEXT, &given_usd, "US dollars for one of its units"},
            ADMIN_OPTIONS,
        },
    .examples = "  emberpod admin price set cpu --usd 0.05\n",
    .run = run_set,
};
