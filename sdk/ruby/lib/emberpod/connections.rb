# frozen_string_literal: true

module Emberpod
  # Lends each request a connection of its own, and keeps it for the next.
  class Connections
    NETWORK_ERRORS = [
      IOError, SystemCallError, SocketError, Timeout::Error, OpenSSL::SSL::SSLError,
      Net::ProtocolError, Net::HTTPBadResponse, Net::HTTPExceptions
    ].freeze

    # With max_retries, Net::HTTP would resend a PUT or a DELETE by itself.
    OPTIONS = { open_timeout: 30, read_timeout: nil, write_timeout: nil, keep_alive_timeout: 30, max_retries: 0 }.freeze

    # No connection could be made.
    class Unsent < IOError; end

    # Carries an error of the caller's block or IO past the handlers of the network's.
    class Foreign < StandardError
      def self.guard
        yield
      rescue StandardError => e
        raise self, cause: e
      end
    end

    # The caller's IO, as Net::HTTP reads it.
    class Source
      def initialize(io)
        @io = io
      end

      def read(length, buffer = nil)
        piece = Foreign.guard { @io.read(length) }
        piece && buffer ? buffer.replace(piece) : piece
      end
    end

    # Marks a failure to connect, also when Net::HTTP replaces a connection that has gone stale.
    class HTTP < Net::HTTP
      private

      def connect
        super
        probe_when_idle(@socket.io.to_io)
      rescue *NETWORK_ERRORS => e
        raise Unsent, e.message
      end

      # Reads have no timeout, so a peer that vanished, or a NAT that forgot us, would hold a call forever.
      def probe_when_idle(socket)
        socket.setsockopt(:SOCKET, :KEEPALIVE, true)
        socket.setsockopt(:TCP, :KEEPIDLE, 60) if Socket.const_defined?(:TCP_KEEPIDLE)
      end
    end

    def initialize(uri)
      @uri = uri
      @idle = Hash.new { |by_pid, pid| by_pid[pid] = [] } # A fork must not use its parent's.
      @mutex = Mutex.new
    end

    def request(request, &)
      http = @mutex.synchronize { @idle[Process.pid].pop } || connect
      http.request(request, &)
      @mutex.synchronize { @idle[Process.pid].push(http) }
      http = nil
    rescue *NETWORK_ERRORS => e
      raise ConnectionError, "the connection to Emberpod failed: #{e.message}"
    ensure
      http&.finish
    end

    def close
      @mutex.synchronize { @idle.delete(Process.pid) }&.each(&:finish)
    end

    private

    def connect = HTTP.start(@uri.hostname, @uri.port, use_ssl: @uri.scheme == 'https', **OPTIONS)
  end
  private_constant :Connections
end
