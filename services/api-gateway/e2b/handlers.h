/* The handlers of the route table, by the file that has them. All suspend. */
#pragma once

#include "request.h"

/* launch.c */
e2b_handler e2b_create, e2b_connect, e2b_fork;
/* sandboxes.c */
e2b_handler e2b_get, e2b_list, e2b_kill, e2b_set_timeout, e2b_pause, e2b_metrics, e2b_health;
/* network.c */
e2b_handler e2b_update_network;
/* snapshots.c */
e2b_handler e2b_create_snapshot, e2b_list_snapshots, e2b_delete_snapshot, e2b_find_template;

/* process.c */
e2b_handler e2b_list_processes, e2b_signal, e2b_resize;
/* process_output.c */
e2b_handler e2b_start, e2b_attach;
/* process_input.c */
e2b_handler e2b_send_input, e2b_stream_input, e2b_close_stdin;

/* filesystem.c */
e2b_handler e2b_stat, e2b_make_directory, e2b_move, e2b_remove, e2b_list_directory;
/* watch.c */
e2b_handler e2b_watch;
/* watcher.c */
e2b_handler e2b_create_watcher, e2b_take_watcher_events, e2b_remove_watcher;
/* transfer.c */
e2b_handler e2b_download, e2b_upload;

/* cell.c */
e2b_handler e2b_execute;
/* contexts.c */
e2b_handler e2b_create_context, e2b_list_contexts, e2b_restart_context, e2b_remove_context;
