<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;
use Emberpod\Internal\Field;

/** Describes a sandbox's saved files. */
final readonly class Checkpoint extends Model
{
    /**
     * @param list<string> $includePaths
     * @param list<string> $excludePaths
     * @param list<SkippedFile> $skipped
     * @param list<ChangedFile> $changed
     * @param array<string, string> $metadata
     */
    public function __construct(
        public string $id,
        public string $sandboxId,
        public string $orgId,
        public string $name,
        public DateTimeImmutable $createdAt,
        public int $size,
        public int $storedBytes,
        public int $fileCount,
        public string $checksum,
        public bool $includeEnv,
        public array $includePaths,
        public array $excludePaths,
        public int $skippedCount,
        #[Field(listOf: SkippedFile::class)]
        public array $skipped,
        public int $changedCount,
        #[Field(listOf: ChangedFile::class)]
        public array $changed,
        public ?string $description = null,
        public array $metadata = [],
    ) {
    }
}
