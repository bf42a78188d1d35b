# frozen_string_literal: true

module Emberpod
  # The organization's secrets, which sandboxes get as environment variables.
  class Secrets < Resource
    # Stores a secret under the name of its variable.
    #
    # @param scope [String, Symbol] :sandbox for every new sandbox, or :manual for injection only
    # @param hosts [Array<String>] keep the value out of sandboxes: the egress proxy puts it into requests to these
    # @param expires_at [Time]
    # @return [Secret]
    def create(name, value, scope: nil, hosts: nil, allowed_sandbox_patterns: nil, expires_at: nil)
      Secret.new(post('', name:, value:, scope:, hosts:, allowed_sandbox_patterns:, expires_at: expiry(expires_at)))
    end

    # Gives a secret a new value. An option that is nil stays as it is; [] clears a list, and :never the expiry.
    #
    # @return [Secret]
    def update(name, value, scope: nil, hosts: nil, allowed_sandbox_patterns: nil, expires_at: nil)
      json = { value:, scope:, hosts:, allowed_sandbox_patterns:, expires_at: expiry(expires_at) }.compact
      Secret.new(fetch(:put, segment(name), json:))
    end

    # Yields each secret, sorted by name.
    #
    # @return [Enumerator<Secret>] without a block
    def list(page_size: nil, &block) = pages('', 'secrets', Secret.method(:new), limit: page_size, &block)

    # @return [void]
    def delete(name)
      fetch(:delete, segment(name))
      nil
    end

    private

    def expiry(time) = time == :never ? '' : time&.getutc&.iso8601
  end
end
