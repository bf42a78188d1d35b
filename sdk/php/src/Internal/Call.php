<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use Emberpod\Exception\ConnectionException;
use Emberpod\Exception\EmberpodException;
use Emberpod\Exception\ValidationException;

/**
 * A request, in a form that can be sent more than once.
 *
 * @internal
 */
final class Call
{
    /** No escaping keeps these from reaching another route. */
    private const STRAY_SEGMENT = '~^[^?]*/\.{0,2}(?:[/?]|\z)~';

    public readonly string $target;

    /**
     * @param array<string, mixed> $query
     * @param array<string, string> $headers
     */
    public function __construct(
        public readonly string $method,
        string $path,
        array $query = [],
        public readonly string|Upload|null $body = null,
        public array $headers = [],
    ) {
        if (preg_match(self::STRAY_SEGMENT, $path)) {
            throw new ValidationException('An id or a name cannot be empty, "." or ".."');
        }
        $encoded = Wire::query($query);
        $this->target = $encoded === '' ? $path : $path . (str_contains($path, '?') ? '&' : '?') . $encoded;
    }

    /** @param array<string, mixed> $fields Those that are null are left out. */
    public static function json(string $path, array $fields = [], string $method = 'POST'): self
    {
        $body = Wire::encode((object) array_filter($fields, fn (mixed $value): bool => $value !== null));

        return new self($method, $path, [], $body, ['Content-Type' => 'application/json']);
    }

    /** @param array<string, mixed> $query */
    public static function bytes(string $method, string $path, array $query, string|Upload $body): self
    {
        return new self($method, $path, $query, $body, ['Content-Type' => 'application/octet-stream']);
    }

    /** Marks a call to a route that takes Idempotency-Key. */
    public function idempotent(?string $key = null): self
    {
        if ($key !== null && !preg_match('/^[ -~]*[!-~][ -~]*\z/', $key)) {
            throw new ValidationException('The idempotency key must be printable ASCII, and not blank');
        }
        $this->headers['Idempotency-Key'] = $key ?? bin2hex(random_bytes(16));

        return $this;
    }

    public function isRepeatable(): bool
    {
        return $this->method === 'GET' || isset($this->headers['Idempotency-Key']);
    }

    public function mayRetryAfter(EmberpodException $failure): bool
    {
        return !$this->body instanceof Upload && match ($failure->status) {
            429 => $failure->errorCode === 'RATE_LIMIT_EXCEEDED',
            502, 503, 504 => $this->isRepeatable(),
            default => $failure instanceof ConnectionException && $this->isRepeatable(),
        };
    }
}
