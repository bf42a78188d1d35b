/*
 * The supervisor: the agent's own executable, started under another name. It runs one command at a
 * time as a subreaper, so that all of the command's descendants stay beneath it.
 *
 *     emberpod-supervisor MAX_PROCESSES MAX_FILE_BYTES OPEN_FILES      (-1 leaves a limit alone)
 *
 * It talks to the agent over a packet socket, and ends when that closes. An order is one byte with
 * the descriptors below. The answer is STARTED and then ENDED, or any other report alone.
 */
#pragma once

#include "common/base.h"

#define SUPERVISOR_NAME "emberpod-supervisor"
#define SUPERVISOR_SOCKET_FD 3

struct order {
    int stdio[3];
    int command_fd; /* from command_pack() */
};

struct report {
    enum {
        REPORT_STARTED,      /* the value is the pid */
        REPORT_ENDED,        /* the value is the wait status */
        REPORT_BAD_CWD,      /* the value is an errno */
        REPORT_CANNOT_START, /* the value is an errno */
    } kind;
    int value;
    int has_descendants; /* if so, it takes no other order */
};

int supervisor_program_main(int argc, char **argv);
