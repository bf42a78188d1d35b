<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** A place on the screen. */
final readonly class Point extends Model
{
    public function __construct(
        public int $x,
        public int $y,
    ) {
    }
}
