# frozen_string_literal: true

module Emberpod
  # The failure of a call.
  class Error < StandardError
    # @return [Integer, nil] the HTTP status, if there was an answer
    attr_reader :status
    # @return [String, nil] such as "SANDBOX_NOT_FOUND"; a proxy's answer has none
    attr_reader :code
    # @return [String, nil] finds the request in the server's logs
    attr_reader :request_id
    # @return [Hash{String => Object}] more facts, such as the "field" that was refused
    attr_reader :details
    # @return [Numeric, nil] how many seconds the server asked to be left alone
    attr_reader :retry_after

    def initialize(message = nil, status: nil, code: nil, request_id: nil, details: nil, retry_after: nil)
      super(message)
      @status = status
      @code = code
      @request_id = request_id
      @details = details || {}
      @retry_after = retry_after
    end
  end

  # 400 or 413, or an argument that was refused before anything was sent.
  class ValidationError < Error; end
  # 401.
  class AuthenticationError < Error; end
  # 403.
  class PermissionError < Error; end
  # 404.
  class NotFoundError < Error; end
  # 409.
  class ConflictError < Error; end
  # 429.
  class RateLimitError < Error; end
  # 5xx.
  class ServerError < Error; end
  # Any other status, or a reply that is not the API's.
  class APIError < Error; end
  # No answer, or only a part of one.
  class ConnectionError < Error; end

  # Makes errors of what the server reports.
  module Failure
    CLASSES = {
      400 => ValidationError, 401 => AuthenticationError, 403 => PermissionError, 404 => NotFoundError,
      409 => ConflictError, 413 => ValidationError, 429 => RateLimitError
    }.freeze

    module_function

    def reported(status, error, request_id: nil, retry_after: nil)
      CLASSES.fetch(status) { status >= 500 ? ServerError : APIError }.new(
        error['message'] || "the server answered with HTTP status #{status}",
        status:, code: error['code'], request_id: error['request_id'] || request_id,
        details: error['details'], retry_after:
      )
    end

    def in_response(response)
      reported(response.code.to_i, error_object(response),
               request_id: response['X-Request-Id'], retry_after: seconds_until(response['Retry-After']))
    end

    # An error event has no status of its own.
    def in_stream(event)
      status = case event['code']
               when /_NOT_FOUND\z/ then 404
               when /_NOT_RUNNING\z/, /_INVALID_STATE\z/ then 409
               when 'OUTPUT_DROPPED' then 410
               when /_UNAVAILABLE\z/, 'SANDBOX_UNREACHABLE' then 503
               else 500
               end
      reported(status, event)
    end

    # A proxy's page, or a body that is cut, still has the class of its status.
    def error_object(response)
      reply = JSON.parse(response.body.to_s)
      reply.is_a?(Hash) && reply['error'].is_a?(Hash) ? reply['error'] : {}
    rescue JSON::ParserError, *Connections::NETWORK_ERRORS
      {}
    end

    def seconds_until(text)
      Integer(text, 10, exception: false) || (Time.httpdate(text) - Time.now) if text
    rescue ArgumentError
      nil
    end
  end
  private_constant :Failure
end
