# frozen_string_literal: true

module Emberpod
  # A handle on one sandbox.
  class Sandbox < Resource
    # @return [SandboxInfo] how it was when the handle was made
    attr_reader :initial_info

    # @api private
    def initialize(transport, info)
      super(transport, "/sandbox#{segment(info.id)}")
      @initial_info = info
    end

    # @return [String]
    def id = initial_info.id

    # @return [SandboxInfo] how it is now
    def info = SandboxInfo.new(fetch(:get, ''))

    # @return [Processes]
    def processes = Processes.new(@transport, "#{@path}/processes")

    # @return [Files]
    def files = Files.new(@transport, "#{@path}/files")

    # @return [REPL]
    def repl = REPL.new(@transport, "#{@path}/repl")

    # @return [Computer]
    def computer = Computer.new(@transport, @path)

    # Runs a command and waits for it. An exit code other than 0 raises nothing.
    #
    # @param command [String, Array<String>] a script for bash, or a program and its exact arguments
    # @param timeout [Numeric] when the server kills it; by default, after 10 minutes
    # @return [Result]
    def run(command, working_dir: nil, env: nil, stdin: nil, timeout: nil)
      Result.new(post_once('/execute', **execution(command, working_dir, env, stdin, timeout)))
    end

    # Like {#run}, but yields the output as it is written, and then the exit.
    # If you leave early, the command runs on.
    #
    # @yieldparam event [Event]
    # @return [Event, Enumerator<Event>] the exit or, without a block, the events
    def stream(command, working_dir: nil, env: nil, stdin: nil, timeout: nil, &block)
      json = execution(command, working_dir, env, stdin, timeout).merge(stream: true)
      events(:post, '/execute', json:, idempotency_key: SecureRandom.uuid, &block)
    end

    # Lengthens its lifetime, up to the plan's longest.
    #
    # @return [SandboxInfo]
    def extend_by(duration) = SandboxInfo.new(post_once('/extend', additional_seconds: seconds(duration)))

    # Saves its files and ends its processes, until {#resume}.
    #
    # @return [SandboxInfo]
    def pause = SandboxInfo.new(post_once('/pause'))

    # @param timeout [Numeric] the new lifetime; by default, the one that it was created with
    # @return [SandboxInfo]
    def resume(timeout: nil) = SandboxInfo.new(post_once('/resume', timeout_seconds: seconds(timeout)))

    # Makes new sandboxes with its files.
    #
    # @return [Array<Sandbox>]
    def fork(count: nil, metadata: nil, timeout: nil)
      reply = post_once('/fork', count:, metadata:, timeout_seconds: seconds(timeout))
      reply['sandboxes'].map { |info| Sandbox.new(@transport, SandboxInfo.new(info)) }
    end

    # Saves its files and, with +include_env+, its variables.
    #
    # @param exclude_paths [Array<String>] paths or globs, such as "node_modules"
    # @return [Checkpoint]
    def checkpoint(name, description: nil, metadata: nil, include_paths: nil, exclude_paths: nil, include_env: nil)
      Checkpoint.new(post_once('/checkpoints', name:, description:, metadata:, include_paths:, exclude_paths:,
                                               include_env:))
    end

    # Writes a checkpoint's files into it.
    #
    # @param exact [Boolean] also delete the files that the checkpoint lacks
    # @return [void]
    def restore(checkpoint_id, exact: nil, overwrite: nil, restore_env: nil)
      post('/checkpoints/restore', checkpoint_id:, exact:, overwrite:, restore_env:)
      nil
    end

    # Keeps one of its files as an artifact.
    #
    # @return [Artifact]
    def upload_artifact(path, content_type: nil, metadata: nil, expires_in: nil)
      Artifact.new(post_once('/artifacts/upload', path:, content_type:, metadata:, expires_in: seconds(expires_in)))
    end

    # Gives these secrets to its later commands or, with +all+, every one that it may have.
    #
    # @return [Array<String>] their names
    def inject_secrets(*names, all: nil)
      post('/secrets/inject', secrets: (names unless names.empty?), all:)['injected']
    end

    # Ends it, and discards its files.
    #
    # @return [void]
    def stop
      fetch(:delete, '', idempotency_key: SecureRandom.uuid)
      nil
    end

    # Yields the sandbox, and then stops it. A failure to stop it does not hide the block's exception.
    #
    # @return [Object] the block's value
    def use
      yield self
    rescue Exception => e # rubocop:disable Lint/RescueException
      raise
    ensure
      release(quietly: !e.nil?)
    end

    private

    def release(quietly:)
      stop
    rescue Error => e
      raise unless quietly || e.is_a?(NotFoundError)
    end

    def execution(command, working_dir, env, stdin, timeout)
      { command:, working_dir:, env:, stdin_base64: stdin && [stdin].pack('m0'),
        timeout: milliseconds(timeout) }.compact
    end
  end
end
