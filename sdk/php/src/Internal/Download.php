<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use Emberpod\Exception\ConflictException;
use Emberpod\Exception\ConnectionException;
use Generator;
use RuntimeException;

/**
 * A reply's body that resumes when it is cut.
 *
 * @internal
 */
final class Download
{
    public function __construct(private readonly Transport $transport, private readonly Call $call)
    {
    }

    /** @return Generator<int, string> */
    public function pieces(): Generator
    {
        $retries = $this->transport->newRetries();
        $offset = 0;
        while (true) {
            $reply = $this->transport->open($this->call, $retries);
            if ($offset > 0 && !str_starts_with($reply->header('content-range') ?? '', "bytes $offset-")) {
                throw new ConflictException('The file changed during its download', 409, 'FILE_CHANGED');
            }
            try {
                foreach ($reply->pieces() as $piece) {
                    $offset += strlen($piece);
                    $retries->progress();
                    yield $piece;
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
