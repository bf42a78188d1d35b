<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Exception\EmberpodException;
use Emberpod\Exception\ValidationException;
use Emberpod\Internal\Call;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use SensitiveParameter;
use SensitiveParameterValue;

/**
 * Calls one Emberpod server with one API key.
 *
 * Throughout, durations are seconds, an option that is null has the server's default, and a failed
 * call throws an EmberpodException.
 */
final readonly class Client
{
    public const VERSION = '0.1.0';

    public Sandboxes $sandboxes;
    public Checkpoints $checkpoints;
    public Artifacts $artifacts;
    public Secrets $secrets;
    private Transport $transport;

    /**
     * @param ?string $url By default, EMBERPOD_URL.
     * @param ?string $apiKey By default, EMBERPOD_API_KEY.
     * @param int $maxRetries How many attempts may follow a call's first.
     * @throws ValidationException If the URL or the key is missing or malformed.
     */
    public function __construct(?string $url = null, #[SensitiveParameter] ?string $apiKey = null, int $maxRetries = 4)
    {
        $url = rtrim(self::setting($url, '$url', 'EMBERPOD_URL'), '/');
        if (!preg_match('~^https?://[^/:?#@\s][^?#@\s]*\z~i', $url)) {
            throw new ValidationException('The URL must have the form http[s]://host[:port][/path]');
        }
        $apiKey = self::setting($apiKey, '$apiKey', 'EMBERPOD_API_KEY');
        if (preg_match('/[^!-~]/', $apiKey)) {
            throw new ValidationException('The API key has a space or a character that no key has');
        }
        $baseUrl = str_ends_with($url, '/api/v1') ? $url : "$url/api/v1";
        $this->transport = new Transport($baseUrl, new SensitiveParameterValue($apiKey), $maxRetries);
        $this->sandboxes = new Sandboxes($this->transport);
        $this->checkpoints = new Checkpoints($this->transport);
        $this->artifacts = new Artifacts($this->transport);
        $this->secrets = new Secrets($this->transport);
    }

    /**
     * Calls any route of the API, and returns its JSON with objects as arrays.
     *
     * @param string $path Below /api/v1, such as "/templates". Use rawurlencode() on what you put in it.
     * @param array<string, scalar|array<string, string>|null> $query
     * @param array<string, mixed>|object|null $body Sent as a JSON object.
     * @param ?string $idempotencyKey Lets it be retried. Give one only to a route that takes it.
     * @throws EmberpodException
     */
    public function request(
        string $method,
        string $path,
        array $query = [],
        array|object|null $body = null,
        ?string $idempotencyKey = null,
    ): mixed {
        if (!preg_match('/^[a-z]+\z/i', $method) || preg_match('/[^!-~]/', $path)) {
            throw new ValidationException('The method must be one word, and the path must be percent-encoded');
        }
        $call = new Call(
            strtoupper($method),
            '/' . trim(preg_replace('~^/api/v1/~', '', $path), '/'),
            $query,
            $body === null ? null : Wire::encode((object) $body),
            $body === null ? [] : ['Content-Type' => 'application/json'],
        );

        return $this->transport->fetch($idempotencyKey === null ? $call : $call->idempotent($idempotencyKey));
    }

    private static function setting(#[SensitiveParameter] ?string $given, string $argument, string $variable): string
    {
        $text = trim($given ?? $_ENV[$variable] ?? (string) getenv($variable));

        return $text === '' ? throw new ValidationException("Give $argument, or set $variable") : $text;
    }
}
