/* What an agent and the runtime that starts it must agree on. */
#pragma once

/* A pod may have this many more processes than its workload, so that the agent can still act. */
#define AGENT_SPARE_PROCESSES 16
