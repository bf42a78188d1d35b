# frozen_string_literal: true

module Emberpod
  # A client's URL and key, tidied and checked.
  class Settings
    attr_reader :uri, :api_key, :max_retries

    def initialize(url:, api_key:, max_retries:)
      @uri = parse(setting(url, 'url', 'EMBERPOD_URL'))
      @api_key = setting(api_key, 'api_key', 'EMBERPOD_API_KEY')
      @max_retries = max_retries
      raise ValidationError, 'the API key has a space or a character that no key has' if @api_key.match?(/[^!-~]/)
    end

    def inspect = "#<#{self.class} #{uri}>"

    private

    def setting(given, keyword, variable)
      text = (given || ENV.fetch(variable, '')).to_s.strip
      text.empty? ? raise(ValidationError, "give #{keyword}:, or set #{variable}") : text
    end

    def parse(url)
      raise URI::InvalidURIError unless url.match?(%r{\Ahttps?://[^/:?\#@][^?\#@]*\z}i)

      URI("#{url.sub(%r{/+\z}, '').delete_suffix('/api/v1')}/api/v1")
    rescue URI::InvalidURIError
      raise ValidationError, 'the URL must have the form http[s]://host[:port][/path]'
    end
  end
  private_constant :Settings
end
