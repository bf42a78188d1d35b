<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use Emberpod\Exception;
use Emberpod\Exception\EmberpodException;

/**
 * Makes exceptions of what the server reports.
 *
 * @internal
 */
final class Failure
{
    /** @param array<string, mixed> $error The API's error object, of which any part may be missing. */
    public static function reported(int $status, array $error, ?int $retryAfter = null): EmberpodException
    {
        $class = match ($status) {
            400, 413 => Exception\ValidationException::class,
            401 => Exception\AuthenticationException::class,
            403 => Exception\PermissionException::class,
            404 => Exception\NotFoundException::class,
            409 => Exception\ConflictException::class,
            429 => Exception\RateLimitException::class,
            default => $status >= 500 ? Exception\ServerException::class : Exception\ApiException::class,
        };
        $text = array_filter($error, is_string(...));

        return new $class(
            $text['message'] ?? "The server answered with HTTP status $status",
            $status,
            $text['code'] ?? null,
            $text['request_id'] ?? null,
            (array) ($error['details'] ?? []),
            $retryAfter,
        );
    }

    /** A proxy's page, or a body that is cut, still has the class of its status. */
    public static function inReply(Exchange $reply): EmberpodException
    {
        try {
            $error = (array) (json_decode($reply->body(), true)['error'] ?? []);
        } catch (Exception\ConnectionException) {
            $error = [];
        }
        $after = $reply->header('retry-after');
        $seconds = match (true) {
            $after === null => null,
            is_numeric($after) => (int) ceil((float) $after),
            default => max(0, (int) strtotime($after) - time()),
        };

        return self::reported($reply->status(), $error + ['request_id' => $reply->header('x-request-id')], $seconds);
    }

    /** @param array<string, mixed> $event An error event, which has no status of its own. */
    public static function inStream(array $event): EmberpodException
    {
        $code = $event['code'] ?? '';

        return self::reported(match (true) {
            str_ends_with($code, '_NOT_FOUND') => 404,
            str_ends_with($code, '_NOT_RUNNING'), str_ends_with($code, '_INVALID_STATE') => 409,
            $code === 'OUTPUT_DROPPED' => 410,
            str_ends_with($code, '_UNAVAILABLE'), $code === 'SANDBOX_UNREACHABLE' => 503,
            default => 500,
        }, $event);
    }
}
