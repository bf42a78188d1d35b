<?php

declare(strict_types=1);

namespace Emberpod\Model;

use Emberpod\Internal\Field;

/** One step of a start. */
final readonly class StartupPhase extends Model
{
    public function __construct(
        public string $name,
        #[Field('durationMs', milliseconds: true)]
        public float $duration,
    ) {
    }
}
