# frozen_string_literal: true

module Emberpod
  # A request, in a form that can be sent more than once. Its body is +json+, or else a String or an IO.
  class Call
    # No escaping keeps these from reaching another route.
    STRAY_SEGMENT = %r{\A[^?]*/\.{0,2}(?:[/?]|\z)}

    attr_reader :headers

    def initialize(method, path, query: {}, json: nil, body: nil, idempotency_key: nil)
      raise ValidationError, 'an id or a name cannot be empty, "." or ".."' if path.match?(STRAY_SEGMENT)

      @method = method.to_s.upcase
      @target = [path, encode(query)].reject(&:empty?).join(path.include?('?') ? '&' : '?')
      @body = json ? JSON.generate(json) : body
      @headers = { 'Content-Type' => @body && (json ? 'application/json' : 'application/octet-stream'),
                   'Idempotency-Key' => idempotency_key }.compact
    end

    def to_request(prefix, common_headers)
      request = Net::HTTPGenericRequest.new(@method, !@body.nil?, @method != 'HEAD', prefix + @target,
                                            common_headers.merge(headers))
      if streamed?
        request['Transfer-Encoding'] = 'chunked'
        request.body_stream = Connections::Source.new(@body)
      else
        request.body = @body
      end
      request
    end

    def retry_after?(error)
      return true if error.cause.is_a?(Connections::Unsent)
      return false if streamed?
      return error.code == 'RATE_LIMIT_EXCEEDED' if error.status == 429

      repeatable? && (error.is_a?(ConnectionError) || (502..504).cover?(error.status))
    end

    private

    def streamed? = @body.respond_to?(:read)

    def repeatable? = @method == 'GET' || headers.key?('Idempotency-Key')

    def encode(query)
      pairs = query.compact.flat_map do |name, value|
        value.is_a?(Hash) ? value.map { |key, text| ["#{name}.#{key}", text] } : [[name, value]]
      end
      URI.encode_www_form(pairs)
    end
  end
  private_constant :Call
end
