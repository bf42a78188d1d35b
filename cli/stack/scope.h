/* A cgroup for the stack, on a machine where systemd hands them out. */
#pragma once

/*
 * A login or a terminal keeps all its processes in one cgroup v2 group, which therefore cannot be
 * divided among sandboxes. From such a group, this moves the caller into a scope of its own.
 * Anywhere else, or if systemd refuses, it changes nothing. Blocks.
 */
void scope_enter(void);
