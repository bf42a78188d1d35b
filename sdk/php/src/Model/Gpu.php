<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** A sandbox's GPUs. */
final readonly class Gpu extends Model
{
    public function __construct(
        public int $count,
        public ?string $type = null,
    ) {
    }
}
