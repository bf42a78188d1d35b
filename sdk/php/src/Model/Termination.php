<?php

declare(strict_types=1);

namespace Emberpod\Model;

use Emberpod\Internal\Field;

/** The last event of a command's stream. Its outcome is as in a Result. */
final readonly class Termination extends Model
{
    public function __construct(
        #[Field('code')]
        public int $exitCode,
        public string $outcome,
        #[Field('duration_ms', milliseconds: true)]
        public float $duration,
        public bool $truncated,
    ) {
    }
}
