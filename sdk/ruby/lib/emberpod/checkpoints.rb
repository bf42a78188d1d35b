# frozen_string_literal: true

module Emberpod
  # The organization's saved file trees. {Sandbox#checkpoint} makes one.
  class Checkpoints < Resource
    # Yields each checkpoint, newest first.
    #
    # @return [Enumerator<Checkpoint>] without a block
    def list(sandbox_id: nil, page_size: nil, &block)
      pages('', 'checkpoints', Checkpoint.method(:new), sandbox_id:, limit: page_size, &block)
    end

    # @return [Checkpoint]
    def get(id) = Checkpoint.new(fetch(:get, segment(id)))

    # @return [void]
    def delete(id)
      fetch(:delete, segment(id))
      nil
    end
  end
end
