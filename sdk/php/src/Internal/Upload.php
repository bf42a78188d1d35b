<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use RuntimeException;
use Throwable;
use TypeError;

/**
 * The caller's stream, as curl reads it.
 *
 * @internal
 */
final class Upload
{
    /** CURL_READFUNC_ABORT, which PHP does not define. */
    private const ABORT = 0x10000000;

    public ?Throwable $failure = null;

    /** @param resource $stream */
    public function __construct(private readonly mixed $stream)
    {
        if (!is_resource($stream)) {
            throw new TypeError('The source must be an open stream, but is ' . get_debug_type($stream));
        }
    }

    /** Curl would take an exception, or no bytes, for the end, and the server would keep half a file. */
    public function read(int $length): string|int
    {
        try {
            $piece = fread($this->stream, $length);
            if ($piece === false || ($piece === '' && !feof($this->stream))) {
                throw new RuntimeException("The upload's source failed, timed out, or does not block");
            }

            return $piece;
        } catch (Throwable $failure) {
            $this->failure = $failure;

            return self::ABORT;
        }
    }
}
