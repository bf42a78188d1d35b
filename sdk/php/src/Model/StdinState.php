<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** Whether a process takes input, and how much it has taken. */
final readonly class StdinState extends Model
{
    public function __construct(
        public bool $open,
        public int $bytes,
    ) {
    }
}
