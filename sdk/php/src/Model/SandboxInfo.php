<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;
use Emberpod\Internal\Field;

/** A sandbox at one moment. Its status is "creating", "running" or "paused". */
final readonly class SandboxInfo extends Model
{
    /**
     * @param array<string, string> $metadata
     * @param list<string> $writablePaths
     */
    public function __construct(
        #[Field('sandbox_id')]
        public string $id,
        public string $status,
        public string $orgId,
        public string $sessionId,
        public DateTimeImmutable $createdAt,
        public DateTimeImmutable $expiresAt,
        public string $cpus,
        public string $memory,
        public string $ephemeralStorage,
        public string $isolation,
        public string $image,
        public string $resourceClass,
        public array $metadata,
        public bool $private,
        public ?string $template = null,
        public array $writablePaths = [],
        public ?Gpu $gpu = null,
        public ?int $idleTimeoutSeconds = null,
        public ?string $onExpiry = null,
        public bool $pausing = false,
        public ?PauseError $pauseError = null,
        public ?DateTimeImmutable $pausedAt = null,
        public ?DateTimeImmutable $resumedAt = null,
        public ?string $podIp = null,
        public ?StartupMetrics $startupMetrics = null,
        public ?Budget $budget = null,
    ) {
    }
}
