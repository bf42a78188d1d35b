/* Pods as bubblewrap sandboxes on this machine. See docs/local-runtime.md. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime local_runtime;
