# frozen_string_literal: true

module Emberpod
  # Runs cells of code in Jupyter kernels, which keep their state from one cell to the next.
  class REPL < Resource
    # Runs a cell in a language's default session. An exception in the cell raises nothing.
    #
    # @param language [String, Symbol] by default, Python
    # @param timeout [Numeric] when the cell is interrupted; by default, after 10 minutes
    # @return [CellResult]
    def run(code, language: nil, env: nil, timeout: nil)
      CellResult.new(post_once('/execute', code:, language:, env:, timeout: milliseconds(timeout)))
    end

    # Starts a kernel with a state of its own.
    #
    # @return [Session]
    def create_session(language: nil, working_dir: nil, env: nil)
      Session.new(post_once('/sessions', language:, cwd: working_dir, env:))
    end

    # Like {#run}, in a session of {#create_session}.
    #
    # @return [CellResult]
    def run_in(session_id, code, env: nil, timeout: nil)
      CellResult.new(post_once("/sessions#{segment(session_id)}/execute", code:, env:, timeout: milliseconds(timeout)))
    end

    # Kills a session's kernel.
    #
    # @return [void]
    def delete_session(session_id)
      fetch(:delete, "/sessions#{segment(session_id)}")
      nil
    end
  end
end
