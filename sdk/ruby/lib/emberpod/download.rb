# frozen_string_literal: true

module Emberpod
  # A reply's body that resumes when it is cut.
  class Download
    def initialize(transport, call)
      @transport = transport
      @call = call
      @retries = transport.new_retries
      @offset = 0
    end

    # Yields each piece, and returns the number of bytes.
    def each
      @transport.open_reply(@call, @retries) do |response|
        @offset.zero? ? @etag = response['ETag'] : check_continues(response)
        @transport.each_piece(response) do |piece|
          advance(piece.bytesize)
          Connections::Foreign.guard { yield piece }
        end
      end
      @offset
    end

    private

    def advance(size)
      @offset += size
      @retries.progress
      @call.headers.update('Range' => "bytes=#{@offset}-", 'If-Range' => @etag) if @etag
    end

    def check_continues(response)
      return if response['Content-Range']&.start_with?("bytes #{@offset}-")

      raise ConflictError.new('the file changed during its download, or cannot be resumed',
                              status: 409, code: 'FILE_CHANGED')
    end
  end
  private_constant :Download
end
