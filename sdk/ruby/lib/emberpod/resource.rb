# frozen_string_literal: true

module Emberpod
  # The routes under one path.
  #
  # @api private
  class Resource
    def initialize(transport, path)
      @transport = transport
      @path = path
    end

    def inspect = "#<#{self.class} #{@path}>"

    private

    def segment(name) = "/#{URI.encode_www_form_component(name).gsub('+', '%20')}"

    def seconds(duration) = duration&.ceil

    def milliseconds(duration) = duration && (duration * 1000).round(3).ceil

    # A Pathname has read and write too, but each call of those starts the file anew.
    def io?(object, method) = object.respond_to?(method) && !object.is_a?(Pathname)

    def source(content)
      return content if content.is_a?(String) || io?(content, :read)

      raise ValidationError, "the content must be a String or an open IO, but is a #{content.class}"
    end

    def writer(io)
      return io.method(:write) if io?(io, :write)

      raise ValidationError, "the destination must be an open IO, but is a #{io.class}"
    end

    def build(method, route, **parts) = Call.new(method, @path + route, **parts)

    def fetch(...) = @transport.fetch(build(...))

    def post(route, **fields) = fetch(:post, route, json: fields.compact)

    # For a route that takes Idempotency-Key.
    def post_once(route, **fields) = fetch(:post, route, json: fields.compact, idempotency_key: SecureRandom.uuid)

    # Without a block, an Enumerator of what the block would be given.
    def each_or_enumerator(block, &producer)
      block ? producer.call(block) : Enumerator.new { |yielder| producer.call(yielder.to_proc) }
    end

    def events(method, route, **parts, &block)
      each_or_enumerator(block) { |sink| EventStream.new(@transport, build(method, route, **parts)).each(&sink) }
    end

    def download_from(route, io, checksummed: false, **query, &block)
      each_or_enumerator(io ? writer(io) : block) do |sink|
        Download.new(@transport, build(:get, route, query:), checksummed:).each(&sink)
      end
    end

    def pages(route, field, make, **query, &block)
      each_or_enumerator(block) do |sink|
        pager = Pager.new
        while pager.position
          page = fetch(:get, route, query: query.merge(pager.position))
          pager.advance(page.fetch(field), page.fetch('pagination')).each { |item| sink.call(make.call(item)) }
        end
      end
    end
  end
end
