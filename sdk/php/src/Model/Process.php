<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;
use Emberpod\Internal\Field;

/** A command at one moment. Its status is "running", "exited", "killed", "timed_out" or "lost". */
final readonly class Process extends Model
{
    /** @param list<string> $command */
    public function __construct(
        #[Field('process_id')]
        public string $id,
        public array $command,
        public bool $commandTruncated,
        public string $restart,
        public bool $background,
        public int $pid,
        public string $status,
        public DateTimeImmutable $startedAt,
        #[Field('duration_ms', milliseconds: true)]
        public float $duration,
        public LogSizes $log,
        public bool $logOpen,
        public StdinState $stdin,
        public ?string $name = null,
        public ?string $workingDir = null,
        public ?string $outcome = null,
        public ?int $exitCode = null,
        public ?string $lastError = null,
        public ?DateTimeImmutable $endedAt = null,
        public ?Terminal $pty = null,
        public ?int $bytesWritten = null,
    ) {
    }
}
