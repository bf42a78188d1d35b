<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;

/** Describes a secret. No call returns its value. */
final readonly class Secret extends Model
{
    /**
     * @param list<string> $hosts
     * @param list<string> $allowedSandboxPatterns
     */
    public function __construct(
        public string $id,
        public string $name,
        public string $scope,
        public DateTimeImmutable $createdAt,
        public DateTimeImmutable $updatedAt,
        public array $hosts = [],
        public ?string $placeholder = null,
        public array $allowedSandboxPatterns = [],
        public ?DateTimeImmutable $expiresAt = null,
    ) {
    }
}
