/* Accepts links from exec proxies, and gives each call on them a task and a handler. */
#pragma once

#include "protocol/link.h"

/* Suspends for good. */
void server_run(int listener, const uint8_t key[POD_KEY_SIZE]);
