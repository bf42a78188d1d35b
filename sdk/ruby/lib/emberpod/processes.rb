# frozen_string_literal: true

module Emberpod
  # A sandbox's commands, running or ended.
  class Processes < Resource
    # Runs a command in the background.
    #
    # @param command [String, Array<String>] a script for bash, or a program and its exact arguments
    # @param stdin_open [Boolean] keep its input open for {#write_stdin}
    # @param pty [Hash] +cols+ and +rows+ of a terminal to run it on
    # @param timeout [Numeric] when the server kills it; by default, never
    # @return [ProcessInfo]
    def start(command, name: nil, working_dir: nil, env: nil, stdin_open: nil, pty: nil, timeout: nil)
      ProcessInfo.new(post_once('', command:, name:, working_dir:, env:, stdin_open:, pty:,
                                    timeout_seconds: seconds(timeout)))
    end

    # @return [ProcessInfo]
    def get(id) = ProcessInfo.new(fetch(:get, segment(id)))

    # Yields each process, newest first.
    #
    # @return [Enumerator<ProcessInfo>] without a block
    def list(status: nil, name: nil, background: nil, page_size: nil, &block)
      pages('', 'processes', ProcessInfo.method(:new), status:, name:, background:, limit: page_size, &block)
    end

    # What a process has written, without waiting for more.
    #
    # @param stream [String, Symbol] :stdout or :stderr
    # @param limit [Integer] in bytes, as is +offset+; by default, 4 MiB
    # @return [Logs]
    def logs(id, stream: nil, offset: nil, limit: nil)
      Logs.new(fetch(:get, "#{segment(id)}/logs", query: { stream:, offset:, limit: }))
    end

    # Yields a process's output from its start, and then its exit.
    #
    # @yieldparam event [Event]
    # @return [Event, Enumerator<Event>] the exit or, without a block, the events
    def stream(id, &) = events(:get, "#{segment(id)}/stream", &)

    # Writes to a process's input, and returns once all of it is in the pipe.
    #
    # @param data [String, IO]
    # @param close [Boolean] give it an end of file afterwards
    # @return [ProcessInfo]
    def write_stdin(id, data = '', close: nil)
      ProcessInfo.new(fetch(:post, "#{segment(id)}/stdin", query: { close: }, body: source(data)))
    end

    # Sends a signal, such as :TERM, to a process's group. It does not wait for the effect.
    #
    # @return [ProcessInfo]
    def signal(id, signal) = ProcessInfo.new(post("#{segment(id)}/signal", signal:))

    # Kills a process and its descendants, and returns when they are gone.
    #
    # @return [ProcessInfo]
    def kill(id) = ProcessInfo.new(fetch(:delete, segment(id)))
  end
end
