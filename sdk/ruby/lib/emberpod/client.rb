# frozen_string_literal: true

module Emberpod
  # Calls one Emberpod server with one API key. It may be shared between threads.
  class Client
    # @return [Sandboxes]
    attr_reader :sandboxes
    # @return [Checkpoints]
    attr_reader :checkpoints
    # @return [Artifacts]
    attr_reader :artifacts
    # @return [Secrets]
    attr_reader :secrets

    # @param url [String] by default, EMBERPOD_URL
    # @param api_key [String] by default, EMBERPOD_API_KEY
    # @param max_retries [Integer] how many attempts may follow a call's first
    # @raise [ValidationError] if the URL or the key is missing or malformed
    def initialize(url: nil, api_key: nil, max_retries: 4)
      @transport = Transport.new(Settings.new(url:, api_key:, max_retries:))
      @sandboxes = Sandboxes.new(@transport, '')
      @checkpoints = Checkpoints.new(@transport, '/checkpoints')
      @artifacts = Artifacts.new(@transport, '/artifacts')
      @secrets = Secrets.new(@transport, '/secrets')
    end

    # Calls any route of the API.
    #
    # @param path [String] below /api/v1, such as "/templates"; percent-encode what you put in it
    # @param body [Object] sent as JSON
    # @param idempotency_key [String] lets it be retried; give one only to a route that takes it
    # @return [Object] the reply's JSON
    def request(method, path, query: nil, body: nil, idempotency_key: nil)
      raise ValidationError, 'the path must be percent-encoded' if path.match?(/[^!-~]/)

      path = "/#{path.delete_prefix('/api/v1/').delete_prefix('/').chomp('/')}"
      @transport.fetch(Call.new(method, path, query: query || {}, json: body, idempotency_key:))
    end

    # Closes the connections that are idle. A later call opens another.
    def close
      @transport.close
      nil
    end
  end
end
