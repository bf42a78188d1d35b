<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** A terminal's size. */
final readonly class Terminal extends Model
{
    public function __construct(
        public int $cols,
        public int $rows,
    ) {
    }
}
