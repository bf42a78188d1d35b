<?php

declare(strict_types=1);

namespace Emberpod\Exception;

use RuntimeException;
use Throwable;

/** The failure of a call. */
abstract class EmberpodException extends RuntimeException
{
    /**
     * @param ?int $status The HTTP status, if there was an answer.
     * @param ?string $errorCode Such as "SANDBOX_NOT_FOUND". A proxy's answer has none.
     * @param ?string $requestId Finds the request in the server's logs.
     * @param array<string, mixed> $details More facts, such as the "field" that was refused.
     * @param ?int $retryAfter How many seconds the server asked to be left alone.
     */
    final public function __construct(
        string $message,
        public readonly ?int $status = null,
        public readonly ?string $errorCode = null,
        public readonly ?string $requestId = null,
        public readonly array $details = [],
        public readonly ?int $retryAfter = null,
        ?Throwable $previous = null,
    ) {
        parent::__construct($message, $status ?? 0, $previous);
    }
}
