# frozen_string_literal: true

module Emberpod
  # A reply's body that resumes when it is cut.
  class Download
    # If it is checksummed, its ETag is its SHA-256.
    def initialize(transport, call, checksummed:)
      @transport = transport
      @call = call
      @retries = transport.new_retries
      @offset = 0
      @digest = OpenSSL::Digest.new('SHA256') if checksummed
      @resumed = false
    end

    # Yields each piece, and returns the number of bytes.
    def each
      @transport.open_reply(@call, @retries) do |response|
        @offset.zero? ? @etag = response['ETag'] : check_continues(response)
        @transport.each_piece(response) do |piece|
          advance(piece)
          Connections::Foreign.guard { yield piece }
        end
      end
      verify if @digest && @resumed
      @offset
    end

    private

    def advance(piece)
      @offset += piece.bytesize
      @digest&.update(piece)
      @retries.progress
      @call.headers.update('Range' => "bytes=#{@offset}-", 'If-Range' => @etag) if @etag
    end

    # The gateway cuts a damaged artifact short, but cannot check the range that then resumes it.
    def verify
      return if @etag.include?(@digest.hexdigest)

      raise ServerError.new('the artifact differs from its checksum', status: 500, code: 'CHECKSUM_MISMATCH')
    end

    def check_continues(response)
      @resumed = true
      return if response['Content-Range']&.start_with?("bytes #{@offset}-")

      raise ConflictError.new('the file changed during its download, or cannot be resumed',
                              status: 409, code: 'FILE_CHANGED')
    end
  end
  private_constant :Download
end
