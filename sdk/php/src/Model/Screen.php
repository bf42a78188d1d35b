<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** The screen's size, and where the pointer is. */
final readonly class Screen extends Model
{
    public function __construct(
        public int $width,
        public int $height,
        public Point $cursor,
    ) {
    }
}
