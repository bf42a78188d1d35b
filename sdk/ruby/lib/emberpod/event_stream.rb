# frozen_string_literal: true

module Emberpod
  # A command's server-sent events, over as many connections as they take.
  class EventStream
    def initialize(transport, call)
      @transport = transport
      @call = call
      @retries = transport.new_retries
    end

    # Yields each event, and returns the last, which is the exit.
    def each(&)
      @transport.open_reply(@call, @retries) do |response|
        @call.headers['X-Execution-ID'] = response['X-Execution-ID'] if response['X-Execution-ID']
        each_message(response) { |id, data| dispatch(id, data, &) }
        raise EOFError, 'the stream ended before the command did' unless @exit
      rescue *Connections::NETWORK_ERRORS
        @exit ? break : raise
      end
      @exit
    end

    private

    def each_message(response)
      fields = {}
      each_line(response) do |line|
        name, _, value = line.partition(':')
        next (fields[name] ||= String.new) << value unless line.empty?

        yield fields['id']&.strip, fields['data']
        fields = {}
      end
    end

    def each_line(response)
      line = String.new
      @transport.each_piece(response) do |piece|
        piece.each_line do |part|
          next unless (line << part).end_with?("\n")

          yield line.chomp
          line.clear
        end
      end
    end

    def dispatch(id, data)
      @retries.progress # A heartbeat counts, since a command may be quiet for hours.
      @call.headers['Last-Event-ID'] = id if id
      fields = data ? @transport.parse(data) : {}
      Connections::Foreign.guard do
        raise Failure.in_stream(fields) if fields['type'] == 'error'

        case fields['type']
        when 'stdout', 'stderr' then yield Event.new(fields)
        when 'exit' then yield @exit = Event.new(fields)
        end
      end
    end
  end
  private_constant :EventStream
end
