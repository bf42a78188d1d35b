<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use Emberpod\Exception\EmberpodException;

/**
 * Counts the failures of one call since it last made progress.
 *
 * @internal
 */
final class Retries
{
    private const FIRST_BACKOFF = 0.1;
    private const MOST_DOUBLINGS = 6;

    private int $failures = 0;

    public function __construct(private readonly int $limit)
    {
    }

    public function progress(): void
    {
        $this->failures = 0;
    }

    /** Returns when it is time to try again, or throws the failure if no attempt is left. */
    public function wait(EmberpodException $failure): void
    {
        if ($this->failures >= $this->limit) {
            throw $failure;
        }
        $backoff = self::FIRST_BACKOFF * 2 ** min($this->failures++, self::MOST_DOUBLINGS) * random_int(75, 125) / 100;
        time_sleep_until(microtime(true) + max($backoff, $failure->retryAfter ?? 0));
    }
}
