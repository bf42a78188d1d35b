<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Internal\Call;
use Emberpod\Internal\Download;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use Emberpod\Model\Artifact;
use Emberpod\Model\ArtifactUrl;
use Generator;

/** Files that outlive their sandboxes. Sandbox::uploadArtifact() makes one. */
final readonly class Artifacts
{
    /** @internal */
    public function __construct(private Transport $transport)
    {
    }

    /**
     * @param ?array<string, string> $metadata Must all match.
     * @return Generator<int, Artifact> Newest first.
     */
    public function list(?string $sandboxId = null, ?array $metadata = null, ?int $pageSize = null): Generator
    {
        $query = ['sandbox_id' => $sandboxId, 'metadata' => $metadata, 'limit' => $pageSize];

        return $this->transport->pages('/artifacts', 'artifacts', Artifact::fromArray(...), $query);
    }

    /** Describes an artifact. */
    public function get(string $id): Artifact
    {
        return Artifact::fromArray($this->transport->fetch(new Call('GET', self::route($id))));
    }

    /**
     * Writes an artifact to a stream, in constant memory. It returns only after all of it.
     *
     * @param resource $destination
     * @return int The number of bytes.
     */
    public function download(string $id, mixed $destination): int
    {
        $call = new Call('GET', self::route($id, '/download'));

        return (new Download($this->transport, $call, checksummed: true))->writeTo($destination);
    }

    /** @param ?float $expiresIn From an hour, the default, to a day. */
    public function url(string $id, ?float $expiresIn = null): ArtifactUrl
    {
        $call = new Call('GET', self::route($id, '/url'), ['expires_in' => Wire::seconds($expiresIn)]);

        return ArtifactUrl::fromArray($this->transport->fetch($call));
    }

    /** Removes an artifact. */
    public function delete(string $id): void
    {
        $this->transport->fetch(new Call('DELETE', self::route($id)));
    }

    private static function route(string $id, string $rest = ''): string
    {
        return '/artifacts' . Wire::segment($id) . $rest;
    }
}
