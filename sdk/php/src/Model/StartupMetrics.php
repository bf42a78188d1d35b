<?php

declare(strict_types=1);

namespace Emberpod\Model;

use Emberpod\Internal\Field;

/** How long a sandbox took to start, and whether the warm pool served it. */
final readonly class StartupMetrics extends Model
{
    /** @param list<StartupPhase> $phases */
    public function __construct(
        public bool $warm,
        #[Field('total_ms', milliseconds: true)]
        public float $total,
        #[Field('pod_creation_ms', milliseconds: true)]
        public float $podCreation,
        #[Field('pod_ready_ms', milliseconds: true)]
        public float $podReady,
        #[Field(listOf: StartupPhase::class)]
        public array $phases,
    ) {
    }
}
