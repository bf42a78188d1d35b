# frozen_string_literal: true

module Emberpod
  # Creates and finds sandboxes.
  class Sandboxes < Resource
    # Creates a running sandbox. If the server queues the request, this waits for its turn.
    #
    # @param memory [String] such as "512Mi", as is +ephemeral_storage+
    # @param gpu [Hash] +count+, and perhaps +type+
    # @param egress [Hash] +default+ ("allow" or "deny"), and the hosts to +allow+ and +deny+
    # @param timeout [Numeric] its lifetime
    # @param on_expiry [String, Symbol] :stop or :pause
    # @param queue [Boolean] wait for room, for up to +queue_timeout+, rather than fail
    # @yieldparam sandbox [Sandbox] is stopped when the block ends
    # @return [Sandbox, Object] the sandbox, or the block's value
    def create(image: nil, template: nil, checkpoint_id: nil, cpus: nil, memory: nil, ephemeral_storage: nil,
               isolation: nil, gpu: nil, writable_paths: nil, env: nil, metadata: nil, private: nil, egress: nil,
               timeout: nil, idle_timeout: nil, on_expiry: nil, queue: nil, queue_timeout: nil, &block)
      reply = post_once('/sandbox/create',
                        image:, template:, checkpoint_id:, cpus:, memory:, ephemeral_storage:, isolation:, gpu:,
                        writable_paths:, env:, metadata:, private:, egress:, on_expiry:, queue:,
                        timeout_seconds: seconds(timeout), idle_timeout_seconds: seconds(idle_timeout),
                        queue_timeout_seconds: seconds(queue_timeout))
      sandbox = reply['status'] == 'queued' ? await(reply) : handle(reply)
      block ? sandbox.use(&block) : sandbox
    end

    # @return [Sandbox]
    # @raise [NotFoundError] if it has ended
    def get(id) = handle(fetch(:get, "/sandbox#{segment(id)}"))

    # Yields each sandbox that has all of +metadata+. Paused ones are listed only with that +status+.
    #
    # @return [Enumerator<Sandbox>] without a block
    def list(status: nil, metadata: nil, page_size: nil, &block)
      pages('/sandboxes', 'sandboxes', method(:handle), status:, metadata:, limit: page_size, &block)
    end

    private

    def handle(info) = Sandbox.new(@transport, SandboxInfo.new(info))

    def await(request)
      route = "/requests#{segment(request['request_id'])}"
      pause = 0.1
      while request['status'] == 'queued'
        sleep pause
        pause = [pause * 1.5, 2].min
        request = fetch(:get, route)
      end
      result_of(request)
    ensure
      withdraw(route) if request['status'] == 'queued'
    end

    def result_of(request)
      return handle(request['response']) if request['status'] == 'completed'

      raise Failure.reported(request['response_status'], request.dig('response', 'error'))
    end

    def withdraw(route)
      begin
        fetch(:delete, route)
      rescue ConflictError
        result_of(fetch(:get, route)).stop
      end
    rescue Error
      nil # The request, or its sandbox, will expire.
    end
  end
end
