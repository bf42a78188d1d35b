# frozen_string_literal: true

module Emberpod
  # A sandbox's files. A relative path starts at /workspace.
  class Files < Resource
    # Replaces a file atomically, and makes its parent directories.
    #
    # @param content [String, IO] an IO is read in constant memory; if it fails, the old file stays
    # @param mode [Integer] such as 0o755; by default a file keeps its own, and a new one gets 0o644
    # @return [Integer] the number of bytes
    def write(path, content, mode: nil)
      fetch(:put, '/upload', query: { path:, mode: mode && format('%04o', mode) }, body: source(content))['size']
    end
    alias upload write

    # @return [String] the file's exact bytes, marked as +encoding+
    def read(path, encoding: Encoding::UTF_8)
      content = String.new
      download(path) { |piece| content << piece }
      content.force_encoding(encoding)
    end

    # Writes a file to +io+, or yields it piece by piece. It returns only after the whole file.
    #
    # @return [Integer, Enumerator<String>] the number of bytes or, without an IO or a block, the pieces
    def download(path, io = nil, &) = download_from('/download', io, path:, &)

    # Yields each entry of a directory, sorted by name.
    #
    # @param recursive [Boolean] list the whole tree, or with +depth+ that many levels
    # @return [Enumerator<Entry>] without a block
    def list(path = nil, recursive: nil, depth: nil, page_size: nil, &block)
      pages('/list', 'files', Entry.method(:new), path:, recursive:, depth:, limit: page_size, &block)
    end

    # @return [Entry]
    def stat(path) = Entry.new(fetch(:get, '/stat', query: { path: }))

    # Makes a directory and its parents, unless they exist.
    #
    # @return [void]
    def mkdir(path)
      post('/mkdir', path:)
      nil
    end

    # @param destination [String] the new name itself
    # @return [void]
    def move(source, destination, overwrite: nil)
      post('/move', source:, destination:, overwrite:)
      nil
    end

    # @param recursive [Boolean] also delete what is in a directory
    # @return [void]
    def delete(path, recursive: nil)
      fetch(:delete, '', query: { path:, recursive: })
      nil
    end
  end
end
