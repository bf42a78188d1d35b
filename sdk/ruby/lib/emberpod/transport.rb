# frozen_string_literal: true

module Emberpod
  # Sends calls, and sends them again where that is safe.
  class Transport
    def initialize(settings)
      @settings = settings
      @connections = Connections.new(settings.uri)
    end

    def new_retries = Retries.new(@settings.max_retries)

    # Returns the reply's JSON.
    def fetch(call)
      body = nil
      open_reply(call, new_retries) do |response|
        body = String.new
        each_piece(response) { |piece| body << piece }
      end
      parse(body) unless body.empty?
    end

    # Yields a successful response, and another for as long as the block fails in a way that allows it.
    def open_reply(call, retries)
      @connections.request(call.to_request(@settings.uri.path, headers)) do |response|
        response.is_a?(Net::HTTPSuccess) ? yield(response) : raise(Failure.in_response(response))
      end
    rescue Connections::Foreign => e
      raise e.cause, cause: e.cause.cause
    rescue Error => e
      raise unless call.retry_after?(e)

      retries.wait(e)
      retry
    end

    # Net::HTTP takes a body that is short of its Content-Length for whole.
    def each_piece(response)
      size = 0
      response.read_body do |piece|
        size += piece.bytesize
        yield piece unless piece.empty?
      end
      raise EOFError, 'the reply was cut short' if size < response.content_length.to_i
    end

    def parse(text)
      JSON.parse(text)
    rescue JSON::ParserError
      raise APIError, "the reply is not the API's JSON", cause: nil
    end

    def close = @connections.close

    def inspect = "#<#{self.class} #{@settings.uri}>"

    private

    # Without compression, a download resumes by the file's own offsets.
    def headers
      { 'Authorization' => "ApiKey #{@settings.api_key}", 'User-Agent' => "emberpod-ruby/#{VERSION}",
        'Accept-Encoding' => 'identity' }
    end
  end
  private_constant :Transport
end
