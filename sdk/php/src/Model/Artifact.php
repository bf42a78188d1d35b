<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;

/** Describes a kept file. Its checksum is SHA-256, in hex. */
final readonly class Artifact extends Model
{
    /** @param array<string, string> $metadata */
    public function __construct(
        public string $id,
        public string $sandboxId,
        public string $orgId,
        public string $path,
        public string $contentType,
        public array $metadata,
        public int $size,
        public string $checksum,
        public string $remotePath,
        public DateTimeImmutable $createdAt,
        public ?DateTimeImmutable $expiresAt = null,
    ) {
    }
}
