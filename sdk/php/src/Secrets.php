<?php

declare(strict_types=1);

namespace Emberpod;

use DateTimeInterface;
use Emberpod\Internal\Call;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use Emberpod\Model\Secret;
use Generator;
use SensitiveParameter;

/** The organization's secrets, which sandboxes get as environment variables. */
final readonly class Secrets
{
    /** @internal */
    public function __construct(private Transport $transport)
    {
    }

    /**
     * Stores a secret under the name of its variable.
     *
     * @param 'sandbox'|'manual'|null $scope For every new sandbox, or for injection only.
     * @param ?list<string> $hosts Keep the value out of sandboxes: the egress proxy puts it into requests to these.
     * @param ?list<string> $allowedSandboxPatterns A sandbox must match one.
     */
    public function create(
        string $name,
        #[SensitiveParameter] string $value,
        ?string $scope = null,
        ?array $hosts = null,
        ?array $allowedSandboxPatterns = null,
        ?DateTimeInterface $expiresAt = null,
    ): Secret {
        $fields = ['name' => $name, 'value' => $value];
        $fields += self::limits($scope, $hosts, $allowedSandboxPatterns, $expiresAt);

        return Secret::fromArray($this->transport->fetch(Call::json('/secrets', $fields)));
    }

    /**
     * Gives a secret a new value. An option that is null stays as it is; [] clears a list, and false the expiry.
     *
     * @param 'sandbox'|'manual'|null $scope
     * @param ?list<string> $hosts
     * @param ?list<string> $allowedSandboxPatterns
     */
    public function update(
        string $name,
        #[SensitiveParameter] string $value,
        ?string $scope = null,
        ?array $hosts = null,
        ?array $allowedSandboxPatterns = null,
        DateTimeInterface|false|null $expiresAt = null,
    ): Secret {
        $fields = ['value' => $value] + self::limits($scope, $hosts, $allowedSandboxPatterns, $expiresAt);
        $call = Call::json('/secrets' . Wire::segment($name), $fields, 'PUT');

        return Secret::fromArray($this->transport->fetch($call));
    }

    /** @return Generator<int, Secret> Sorted by name. */
    public function list(?int $pageSize = null): Generator
    {
        return $this->transport->pages('/secrets', 'secrets', Secret::fromArray(...), ['limit' => $pageSize]);
    }

    /** Removes a secret. */
    public function delete(string $name): void
    {
        $this->transport->fetch(new Call('DELETE', '/secrets' . Wire::segment($name)));
    }

    /**
     * @param ?list<string> $hosts
     * @param ?list<string> $patterns
     * @return array<string, mixed>
     */
    private static function limits(
        ?string $scope,
        ?array $hosts,
        ?array $patterns,
        DateTimeInterface|false|null $expiry,
    ): array {
        return [
            'scope' => $scope,
            'hosts' => Wire::list($hosts),
            'allowed_sandbox_patterns' => Wire::list($patterns),
            'expires_at' => match ($expiry) {
                null => null,
                false => '',
                default => gmdate('Y-m-d\TH:i:s\Z', $expiry->getTimestamp()),
            },
        ];
    }
}
