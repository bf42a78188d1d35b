# frozen_string_literal: true

module Emberpod
  # A place in a list whose items the caller may delete meanwhile.
  class Pager
    # The query of the next page, or nil after the last.
    attr_reader :position

    def initialize
      @position = {}
      @total = 0
      @seen = Set.new
    end

    # Moves past a page, and returns its items that are due.
    def advance(items, pagination)
      offset = @position.fetch(:offset, 0)
      removed = @total - pagination.fetch('total', 0)
      @total -= removed
      if removed.positive? && offset.positive?
        # Later items have moved up, into pages that were read already.
        @position = { offset: [0, offset - removed].max }
        return []
      end
      @position = next_position(offset, items.size, pagination)
      items.select { |item| first_sight?(item) }
    end

    private

    def next_position(offset, count, pagination)
      return unless pagination['has_more']
      return { cursor: pagination['next_cursor'] } if pagination['next_cursor']

      { offset: offset + count } if count.positive?
    end

    def first_sight?(item)
      id = item['id'] || item['process_id'] || item['sandbox_id']
      id.nil? || @seen.add?(id)
    end
  end
  private_constant :Pager
end
