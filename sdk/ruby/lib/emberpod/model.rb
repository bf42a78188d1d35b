# frozen_string_literal: true

module Emberpod
  # A frozen reply of the API. It has a reader for each field, which is nil if the reply lacks it.
  class Model
    class << self
      # @api private
      # @return [Hash{Symbol => Array}] each reader's field and type
      def fields = @fields ||= {}

      private

      # The type is :boolean, :time, :bytes, :milliseconds, a Model, or a Model in an Array.
      def field(name, type = nil, from: name)
        fields[name] = [from.to_s, type]
        define_method(type == :boolean ? :"#{name}?" : name) { @values[name] }
      end

      def plain(*names) = names.each { |name| field(name) }

      def flags(*names) = names.each { |name| field(name, :boolean) }

      def times(*names) = names.each { |name| field(name, :time) }
    end

    # @param reply [Hash{String => Object}] the API's JSON
    def initialize(reply)
      @values = self.class.fields.transform_values { |key, type| decode(reply[key], type) }.freeze
      freeze
    end

    # @return [Hash{Symbol => Object}]
    def to_h = @values.dup

    def deconstruct_keys(_keys) = @values

    def ==(other) = other.instance_of?(self.class) && to_h == other.to_h
    alias eql? ==

    def hash = @values.hash

    def inspect = "#<#{self.class} #{@values.compact.map { |name, value| "#{name}=#{value.inspect}" }.join(', ')}>"

    private

    def decode(value, type)
      case [type, value]
      in [:boolean, _] then value == true
      in [nil, _] | [_, nil] then value
      in [:time, _] then Time.iso8601(value)
      in [:bytes, _] then value.unpack1('m')
      in [:milliseconds, _] then value / 1000.0
      in [[model], _] then value.map { |item| model.new(item) }
      else type.new(value)
      end
    end
  end
end
