<?php

declare(strict_types=1);

namespace Emberpod\Model;

use Emberpod\Internal\Field;

/**
 * What a command wrote, and how it ended. Its text has U+FFFD for bytes that are not UTF-8.
 *
 * The outcome is "exited", "signaled", "timed_out", "killed", "out_of_memory" or "unknown".
 */
final readonly class Result extends Model
{
    public function __construct(
        public string $executionId,
        public int $exitCode,
        public string $outcome,
        #[Field('duration_ms', milliseconds: true)]
        public float $duration,
        public string $stdout,
        public string $stderr,
        public bool $truncated,
    ) {
    }
}
