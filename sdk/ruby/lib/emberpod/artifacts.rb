# frozen_string_literal: true

module Emberpod
  # Files that outlive their sandboxes. {Sandbox#upload_artifact} makes one.
  class Artifacts < Resource
    # Yields each artifact, newest first.
    #
    # @return [Enumerator<Artifact>] without a block
    def list(sandbox_id: nil, metadata: nil, page_size: nil, &block)
      pages('', 'artifacts', Artifact.method(:new), sandbox_id:, metadata:, limit: page_size, &block)
    end

    # @return [Artifact]
    def get(id) = Artifact.new(fetch(:get, segment(id)))

    # Writes an artifact to +io+, or yields it piece by piece. It returns only after all of it.
    #
    # @return [Integer, Enumerator<String>] the number of bytes or, without an IO or a block, the pieces
    def download(id, io = nil, &) = download_from("#{segment(id)}/download", io, checksummed: true, &)

    # @param expires_in [Numeric] from an hour, the default, to a day
    # @return [ArtifactURL]
    def url(id, expires_in: nil)
      ArtifactURL.new(fetch(:get, "#{segment(id)}/url", query: { expires_in: seconds(expires_in) }))
    end

    # @return [void]
    def delete(id)
      fetch(:delete, segment(id))
      nil
    end
  end
end
