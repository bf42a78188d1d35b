<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;

/** Downloads an artifact without a key. */
final readonly class ArtifactUrl extends Model
{
    public function __construct(
        public string $url,
        public DateTimeImmutable $expiresAt,
    ) {
    }
}
