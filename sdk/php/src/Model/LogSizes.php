<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** How much a process has written. */
final readonly class LogSizes extends Model
{
    public function __construct(
        public int $stdoutBytes,
        public int $stderrBytes,
    ) {
    }
}
