<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use Emberpod\Exception\ConflictException;
use Emberpod\Exception\ConnectionException;
use Emberpod\Exception\ServerException;
use Generator;
use RuntimeException;

/**
 * A reply's body that resumes when it is cut.
 *
 * @internal
 */
final class Download
{
    /** @param bool $checksummed Whether the ETag is the content's SHA-256. */
    public function __construct(
        private readonly Transport $transport,
        private readonly Call $call,
        private readonly bool $checksummed = false,
    ) {
    }

    /** @return Generator<int, string> */
    public function pieces(): Generator
    {
        $retries = $this->transport->newRetries();
        $offset = 0;
        $digest = $this->checksummed ? hash_init('sha256') : null;
        while (true) {
            $reply = $this->transport->open($this->call, $retries);
            if ($offset > 0 && !str_starts_with($reply->header('content-range') ?? '', "bytes $offset-")) {
                throw new ConflictException('The file changed during its download', 409, 'FILE_CHANGED');
            }
            try {
                foreach ($reply->pieces() as $piece) {
                    $offset += strlen($piece);
                    $retries->progress();
                    if ($digest !== null) {
                        hash_update($digest, $piece);
                    }
                    yield $piece;
                }
                // The gateway cuts a damaged artifact short, but cannot check the range that then resumes it.
                $etag = $this->call->headers['If-Range'] ?? null;
                if ($digest !== null && $etag !== null && !str_contains($etag, hash_final($digest))) {
                    throw new ServerException('The artifact differs from its checksum', 500, 'CHECKSUM_MISMATCH');
                }

                return;
            } catch (ConnectionException $failure) {
                if ($offset > 0) {
                    $this->call->headers['If-Range'] ??= $reply->header('etag') ?? throw $failure;
                    $this->call->headers['Range'] = "bytes=$offset-";
                }
                $retries->wait($failure);
            }
        }
    }

    /** @param resource $stream */
    public function writeTo(mixed $stream): int
    {
        $size = 0;
        foreach ($this->pieces() as $piece) {
            if (fwrite($stream, $piece) !== strlen($piece)) {
                throw new RuntimeException('The download could not be written');
            }
            $size += strlen($piece);
        }

        return $size;
    }
}
