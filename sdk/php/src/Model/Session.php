<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;
use Emberpod\Internal\Field;

/** A kernel at one moment. */
final readonly class Session extends Model
{
    public function __construct(
        public string $id,
        public string $language,
        public string $kernel,
        public string $status,
        #[Field('cwd')]
        public string $workingDir,
        public bool $default,
        public bool $warm,
        public int $executionCount,
        public DateTimeImmutable $createdAt,
    ) {
    }
}
