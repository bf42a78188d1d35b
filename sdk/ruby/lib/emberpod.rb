# frozen_string_literal: true

require 'json'
require 'net/http'
require 'openssl'
require 'pathname'
require 'securerandom'
require 'set'
require 'time'

# The client of Emberpod, a self-hosted sandbox platform for AI agents. Start with {Client}.
#
# Durations are seconds. An option that is nil has the server's default. A failed call raises an {Error}.
module Emberpod
end

require_relative 'emberpod/version'
require_relative 'emberpod/errors'
require_relative 'emberpod/model'
require_relative 'emberpod/models'
require_relative 'emberpod/settings'
require_relative 'emberpod/call'
require_relative 'emberpod/retries'
require_relative 'emberpod/connections'
require_relative 'emberpod/transport'
require_relative 'emberpod/download'
require_relative 'emberpod/event_stream'
require_relative 'emberpod/pager'
require_relative 'emberpod/resource'
require_relative 'emberpod/artifacts'
require_relative 'emberpod/checkpoints'
require_relative 'emberpod/computer'
require_relative 'emberpod/files'
require_relative 'emberpod/processes'
require_relative 'emberpod/repl'
require_relative 'emberpod/sandbox'
require_relative 'emberpod/sandboxes'
require_relative 'emberpod/secrets'
require_relative 'emberpod/client'
