<?php

declare(strict_types=1);

namespace Emberpod\Model;

use Emberpod\Internal\Field;

/** What a notebook would show for a cell. Its status is "ok", "error" or "timed_out". */
final readonly class CellResult extends Model
{
    /** @param list<CellOutput> $outputs */
    public function __construct(
        public string $sessionId,
        public string $executionId,
        public string $status,
        public int $executionCount,
        #[Field(listOf: CellOutput::class)]
        public array $outputs,
        public bool $truncated,
        public bool $restarted,
        #[Field('duration_ms', milliseconds: true)]
        public float $duration,
    ) {
    }
}
