<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;

/** What a sandbox may spend. */
final readonly class Budget extends Model
{
    public function __construct(
        public string $onExhausted,
        public ?int $maxCostCents = null,
        public ?int $maxRuntimeSeconds = null,
        public ?DateTimeImmutable $exhaustedAt = null,
        public ?string $exhaustedReason = null,
    ) {
    }
}
