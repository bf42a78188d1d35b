"""The end-to-end tests that do not run on Kubernetes, beside those that use no stack at all."""

from fnmatch import fnmatchcase

LOCAL_ONLY = {
    "They are about `emberpod up`: who runs it, its directory and its Unix sockets": [
        "test_cli_stack.py::*",
        "test_cli_client.py::*",
        "test_cli_setup.py::*",
        "test_install.py::*",
        "test_mcp_server.py::test_stdio_finds_*",
        "*[[]nobody*",
        "test_service_setup.py::test_a_service_refuses_a_caller_without_its_token*",
        "test_service_setup.py::test_the_stores_need_their_passwords",
        "test_service_setup.py::test_sockets_and_secrets_are_private",
        "test_service_setup.py::test_a_wrong_password_is_reported_*",
        "test_tls_stores.py::test_*postgres_*",
    ],
    "They check bubblewrap's walls and limits; test_runtime_pods.py checks a pod's": [
        "test_file_watch.py::test_it_*_quota*",
        "test_isolation.py::test_host_*",
        "test_isolation.py::test_the_stack_is_out_of_reach_*",
        "test_isolation.py::test_only_the_listed_directories_*",
        "test_sandbox_limits.py::test_health_*",
        "test_sandbox_limits.py::test_the_cpu_quota_*",
        "test_sandbox_limits.py::test_a_fork_loop_*",
        "test_sandbox_limits.py::test_the_agent_itself_*",
        "test_sandbox_limits.py::test_a_sandbox_over_its_disk_limit_*",
        "test_sandbox_limits.py::test_deleted_mapped_files_*",
        "test_usage.py::test_a_new_sandbox_*",
    ],
    "They break the local runtime's files, agent or images; test_runtime_*.py break Kubernetes": [
        "test_dashboards.py::*",
        "test_pod_start.py::test_a_create_with_a_broken_agent_*",
        "test_pod_start.py::test_two_leaders_do_not_flood_*",
        "test_pod_start.py::test_a_stall_ends_*",
        "test_pod_start.py::test_a_changed_image_*",
        "test_reaper.py::test_stop_kills_at_once_*",
        "test_reaper.py::test_a_stray_file_*",
        "test_reaper.py::test_the_breaker_*",
        "test_service_setup.py::test_a_bad_setting_*AGENT_PATH*",
        "test_service_setup.py::test_a_bad_setting_*SANDBOX_IMAGE-absent*",
    ],
    "They need the election in Redis, or local pods; test_pools.py has a cluster's": [
        "test_pod_start.py::test_a_new_leader_is_ready_*",
        "test_pool_profiles.py::*",
        "test_pool_reuse.py::*",
    ],
    "They need the gateway on loopback, where .localhost leads and the tests' browser must stay": [
        "test_readme.py::*",
        "test_tunnels_browser.py::test_an_edit_updates_a_page_from_vite_*",
        "test_tunnels_relay.py::test_curl_reads_a_file_*",
        "test_tunnels_relay.py::test_the_server_sees_a_request_from_its_own_machine*",
        "test_websocket_terminal.py::test_the_documented_link_*",
    ],
    "It signals Postgres's own process ids, which in a pod are not the node's": [
        "test_store_outages.py::test_a_service_exits_cleanly_in_the_middle_of_a_login",
    ],
    "They import images into a local stack; test_runtime_pods.py has a cluster's": [
        "test_images.py::*",
    ],
    "They need a desktop, which the tests' image lacks": [
        "test_desktop*.py::*",
        "test_mcp_tools.py::test_the_desktop_*",
        "*/screen*",
        "*/mouse*",
        "*/keyboard*",
    ],
    "They need the toolkit, which the tests' image lacks": [
        "test_toolkit.py::*",
        "test_mcp_presets.py::*",
        "test_mcp_tools.py::test_code_*",
        "test_repl*.py::*",
        "test_routes.py::*/repl/*",
        "test_wasm_modules.py::*",
    ],
    "They need servers on a service's loopback; test_chart_state.py has a cluster's": [
        "test_billing*.py::*",
        "test_egress*.py::*",
        "test_secrets_bound.py::*",
        "test_sso*.py::*",
        "test_webhooks*.py::*",
    ],
    "They use `emberpod` on a state directory, or the blobs and programs in and beside it": [
        "test_artifact_storage.py::*",
        "test_backup.py::*",
        "test_checkpoint_agent.py::*",
        "test_checkpoint_storage.py::*",
        "test_cli_admin.py::*",
        "test_lifecycle_failures.py::*",
        "test_queue_worker.py::*",
        "test_read_replica.py::*",
        "test_released_data.py::*",
        "test_retention.py::*",
        "test_secrets_keys.py::*",
        "test_storage*.py::*",
        "test_template_desktop.py::*",
        "test_template_pools.py::*",
        "test_usage_export.py::*",
        "test_worker.py::*",
    ],
    "They run a second gateway beside a local stack": [
        "test_access_replicas.py::*",
        "test_events.py::test_a_gateway_limits_*",
        "test_identity_gateways.py::*",
    ],
    "A pod starts too slowly for them: one within 1.5 seconds, or 200 in a row": [
        "test_pod_start.py::test_a_gateway_that_dies_before_recording_*",
        "test_pool.py::test_the_first_command_runs_in_each_of_200_*",
    ],
}


def is_local_only(item):
    name = f"{item.path.name}::{item.name}"
    return any(fnmatchcase(name, each) for listed in LOCAL_ONLY.values() for each in listed)
